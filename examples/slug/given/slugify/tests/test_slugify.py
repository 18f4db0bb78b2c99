from blog import slugify


def test_punctuation_and_spaces_become_single_hyphens():
    assert slugify("  Hello, World!  ") == "hello-world"
