"""What can be wrong with a mission."""

import difflib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from lane_writer.engine.errors import Problems
from lane_writer.engine.text import count, one_line

Location = tuple[str | int, ...]  # Keys and indexes, from the top of the file.


class Problem(NamedTuple):
    file: str
    line: int
    cause: str
    next: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.cause}\n  next: {self.next}"


class Flaw(NamedTuple):
    """A problem that has yet to be placed on a line."""

    where: Location
    cause: str
    next: str


class BadMission(Problems):
    def __init__(self, problems: Sequence[Problem]) -> None:
        self.problems = sorted(problems, key=lambda problem: problem.line)
        super().__init__(
            f"{count(len(problems), 'problem')}, and nothing was written", self.problems
        )


class Invalid(ValueError):
    """Raised by a validator, for the value that it was given."""

    def __init__(self, cause: str, next: str) -> None:
        super().__init__(cause)
        self.cause, self.next = cause, next


def closest(word: str, known: Iterable[str]) -> str | None:
    by_lower = {name.lower(): name for name in known}
    found = difflib.get_close_matches(word.lower()[:100], by_lower, 1)
    return by_lower[found[0]] if found else None


def quoted(value: object) -> str:
    return f"'{one_line(str(value), 80)}'"
