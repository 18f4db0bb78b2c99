"""From a file to a valid mission, or to every problem with it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from .document import Document
from .explain import explain
from .folders import Folders
from .graph import TaskGraph
from .problems import BadMission, Flaw, Location
from .schema import Mission
from .values import as_list


@dataclass(frozen=True)
class Source:
    document: Document
    mission: Mission
    graph: TaskGraph
    folders: Folders


def load(document: Document, repo: Path | None, more: list[Flaw] | None = None) -> Source:
    """Validate a mission for the repo at `repo`. `more` are flaws that the caller has found."""
    data = document.root.value
    flaws = list(more or [])
    mission = None
    try:
        mission = Mission.model_validate(data, context={"repo": repo})
    except ValidationError as error:
        flaws += explain(error)
    data = data if isinstance(data, dict) else {}
    listed = data.get("tasks")
    tasks = [t if isinstance(t, dict) else {} for t in (listed if isinstance(listed, list) else [])]
    graph, folders = TaskGraph(tasks), Folders(document.path.parent, tasks)
    flaws += [*graph.flaws, *folders.flaws, *_test_command(data, tasks)]
    problems = [*document.problems, *map(document.place, flaws)]
    if problems or mission is None:
        raise BadMission(list(dict.fromkeys(problems)))
    return Source(document, mission, graph, folders)


def _test_command(data: dict[str, Any], tasks: list[dict[str, Any]]) -> Iterator[Flaw]:
    commands = data.get("commands")
    if isinstance(commands, dict) and commands.get("test"):
        return
    lists: dict[Location, Any] = {(key,): data.get(key) for key in ("regression", "accept")}
    lists |= {("tasks", index, "checks"): task.get("checks") for index, task in enumerate(tasks)}
    for where, checks in lists.items():
        for position, check in enumerate(as_list(checks)):
            if isinstance(check, dict) and check.get("test"):
                example = 'add commands: {test: "python -m pytest -q --junitxml={junit} {files}"}'
                yield Flaw((*where, position), "a `test` check needs commands.test", example)
                return
