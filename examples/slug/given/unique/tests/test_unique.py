from blog import unique_slug


def test_a_free_slug_is_kept():
    assert unique_slug("Hello", set()) == "hello"


def test_counts_up_past_taken_slugs():
    assert unique_slug("Hello", {"hello", "hello-2"}) == "hello-3"
