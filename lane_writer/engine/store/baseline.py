"""What is already failing on a tree, so that a change is blamed only for what it breaks."""

from typing import NamedTuple


class Red(NamedTuple):
    tests: frozenset[str] = frozenset()  # Named by a JUnit report.
    checks: frozenset[str] = frozenset()  # Red as a whole, with no report to say which tests.

    def __bool__(self) -> bool:
        return bool(self.tests or self.checks)

    def __or__(self, other: "Red") -> "Red":
        return Red(self.tests | other.tests, self.checks | other.checks)

    def __sub__(self, other: "Red") -> "Red":
        return Red(self.tests - other.tests, self.checks - other.checks)

    def names(self) -> list[str]:
        return sorted(self.tests | self.checks)
