"""What every agent adapter takes and gives."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from ..store.formats import Json

# Trouble that is not the task's fault, and costs it no attempt.
Trouble = Literal["usage limit", "login", "service down", "could not start"]


class Launch(NamedTuple):
    argv: list[str]  # The prompt arrives on standard input, never as an argument.
    env: Mapping[str, str | None]  # None removes a variable.


class Answer(NamedTuple):
    text: str = ""
    trouble: Trouble | None = None
    cost_usd: float | None = None  # None is unknown, which is not zero.
    tokens: Json | None = None
    failure: str = ""  # How the program ended, if not well.


class Adapter(Protocol):
    def launch(self, route: Json, schema: Json | None) -> Launch:
        """How to start an implementer or, given the `schema` of its answer, a read-only judge."""

    def answer(self, stdout: Path, code: int) -> Answer:
        """What came of a call that ended by itself."""


def json_object(line: str | bytes) -> Json:
    """The JSON object on a line, or an empty one."""
    try:
        value = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}
