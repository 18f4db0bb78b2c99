"""lane.json: the mission as the writer compiled it, with every default decided."""

import posixpath
from collections.abc import Container, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from ..errors import LaneError
from .formats import Json, decode, digest

# The engine's own tasks. No mission can use these ids.
MERGE, PROOF = "_merge", "_proof"


class Check(NamedTuple):
    kind: str  # test, run, exists, contains or lacks.
    target: str  # The command of a `run`, and otherwise a path.
    text: str = ""
    inputs: Sequence[str] | None = None

    @property
    def name(self) -> str:
        return f"{self.kind}: {self.target}" + (f" {self.text!r}" if self.text else "")

    @property
    def path(self) -> str:
        """The file or folder that a check other than `run` is about; "" is the repo's root."""
        target = self.target
        if self.kind == "test":  # Less pytest's `::name` and Go's `...`.
            target = target.partition("::")[0].removesuffix("...")
        path = posixpath.normpath(target)
        return "" if path == "." else path


class Task(NamedTuple):
    id: str
    title: str
    hash: str  # Of what decides "done": checks, rubric, scope and given files.
    checks: Sequence[Check]
    kind: str = "feature"
    detail: str = ""
    needs: Sequence[str] = ()
    read: Sequence[str] = ()
    scope: Sequence[str] | None = None
    revises: Sequence[str] = ()
    supersedes: Sequence[str] = ()
    rubric: Sequence[str] = ()
    given: Mapping[str, str] = MappingProxyType({})  # Path in the repo: path in the lane.

    @property
    def after(self) -> list[str]:
        """The tasks that must land first."""
        return [*self.needs, *self.supersedes]


class Limits(NamedTuple):
    repairs: int
    failures: int
    breaker: int
    agent_seconds: float
    check_seconds: float


class Command(NamedTuple):
    """What the writer could tell from the text of a shell command."""

    program: str = ""  # The first one that it starts.
    scripts: Sequence[str] = ()  # The repo's files that it executes.
    entry: str = ""  # The script that it starts with, which must exist beforehand.


class Plan:
    def __init__(self, data: bytes, where: str) -> None:
        try:
            document = decode(data, where, digest=str)
        except LaneError as error:
            raise LaneError(error.cause, "run `lane-writer sync`, and commit the lane") from None
        self.digest: str = document.pop("digest")
        if digest(document) != self.digest:
            raise LaneError(
                f"{where} was edited by hand",
                "make the change in mission.yaml, run `lane-writer sync`, and commit the lane",
            )
        self.name: str = document["name"]
        self.source: str = document["source"]
        self.mission: str = document["mission"]
        self.non_goals: list[str] = document["non_goals"]
        self.context: str = document["context"]
        self.setup: str = document["setup"]
        self.env: dict[str, str] = document["env"]
        self.test_command: str = document["test_command"]
        self.regression = _checks(document["regression"])
        self.accept = _checks(document["accept"])
        self.protect: list[str] = document["protect"]
        self.guards: Json = document["guards"]
        self.agents: dict[str, Json] = document["agents"]
        self.limits = Limits(**document["limits"])
        self.amendments: list[Json] = document["amendments"]
        self.commands = {text: Command(**facts) for text, facts in document["commands"].items()}
        self.tasks = {
            task["id"]: Task(**task | {"checks": _checks(task["checks"])})
            for task in document["tasks"]
        }

    def command_of(self, check: Check) -> str:
        """The shell command behind a check, if it has one."""
        return {"run": check.target, "test": self.test_command}.get(check.kind, "")

    def regression_set(self, done: Container[str], landing: Task | None = None) -> list[Check]:
        """The mission's regression checks, and those of done tasks that nothing supersedes."""
        landed = [task for task in self.tasks.values() if task.id in done]
        retired = {id for task in (*landed, landing) if task for id in task.supersedes}
        kept = [check for task in landed if task.id not in retired for check in task.checks]
        return [*self.regression, *kept]


def _checks(documents: list[Json]) -> list[Check]:
    return [Check(**document) for document in documents]
