"""Which edits to an old test file count as adding to it."""

import pytest

from lane_writer.engine.gate.additions import weakening

OLD = """\
\"\"\"About adding.\"\"\"
CASES = {'a': 1}

# The usual cases.
@parametrize("a, b", [(1, 2), (2, 4)])
def test_double(a, b):
    assert double(a) == b
    self.assertEqual([a, b], pair(a))
"""


@pytest.mark.parametrize(
    ("old", "new", "is_addition"),
    [
        ("(2, 4)]", "(2, 4), (0, 0)]", True),
        ("[(1, 2)", "[(1, 9), (1, 2)", True),
        ("'a': 1", "'a': 1, 'b': 2", True),
        ("'a'", '"a"', True),
        ("About adding", "About doubling", True),
        ("# The usual", "# Some", True),
        ("double(a, b):", "double(a, b, capsys) -> None:", True),
        ("(1, 2), ", "", False),
        ("(2, 4)", "(2, 5)", False),
        ("== b", "== b or True", False),
        ("[a, b], ", "[a, b], [a, b], ", False),
        ("    assert", "    # assert", False),
        ("    assert", "    if a: return\n    assert", False),
        ("    assert", "    def never():\n        pass\n    return\n    assert", False),
        ("    assert", "    pass\ndef never():\n    assert", False),
        ("test_double", "_test_double", False),
    ],
)
def test_an_edit(old, new, is_addition):
    assert old in OLD
    assert (weakening(OLD.encode(), OLD.replace(old, new).encode()) is None) == is_addition
