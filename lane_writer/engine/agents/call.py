"""Calling an agent."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ..errors import Exit, LaneError
from ..gate.case import Case
from ..places.bench import Bench
from ..places.process import tail
from ..places.workspace import AgentCall
from ..store.formats import Json
from ..store.lane import LANES
from ..store.objects import FILE
from ..store.sources import FILES
from ..text import one_line
from . import claude, command
from .base import Adapter, Answer, Trouble

ADAPTERS: dict[str, Adapter] = {"claude": claude, "command": command}

_ON_TROUBLE: dict[Trouble, tuple[str, Exit]] = {
    "usage limit": ("run again when the limit has reset", Exit.AGAIN),
    "service down": ("run again when the service is back", Exit.AGAIN),
    "login": ("log in to the agent's CLI, and run again", Exit.PERSON),
    "could not start": ("make the agent's command work in a terminal, and run again", Exit.PERSON),
}


class Request(NamedTuple):
    route: Json
    prompt: str
    env: Mapping[str, str]
    log: Path  # Its prompt and output are kept under this name, with endings.
    schema: Json | None = None  # Of a judge's answer. An implementer has none.


def provide_programs(bench: Bench, case: Case, routes: list[Json]) -> None:
    """Relative programs come from a copy of the lane's head, which no candidate can change."""
    if any(route.get("from_head") for route in routes):
        objects, tree = bench.objects, bench.lane.tree_of(case.commit)
        lanes = objects.find(tree, LANES)
        stored = (
            f"{LANES}/{name}/{FILES}" for name in (objects.entries(lanes.oid) if lanes else ())
        )
        bench.programs.check_out(objects.edit(tree, dict.fromkeys(stored)))


def call(bench: Bench, case: Case, request: Request) -> Answer:
    """Run an agent. Its workspace and programs must be ready. Several may run at once."""
    route, plan = request.route, case.plan
    workspace = bench.review if request.schema else bench.implement
    adapter = ADAPTERS[route["use"]]
    argv, changes = adapter.launch(route, request.schema)
    for index in route.get("from_head", ()):
        argv[index] = str(bench.programs.path / argv[index])
    merged = {**workspace.environment(plan), **changes, **request.env, "LANE_TASK": case.task.id}
    env = {name: value for name, value in merged.items() if value is not None}
    stdin, stdout, stderr = (Path(f"{request.log}.{end}") for end in ("prompt.md", "out", "err"))
    stdin.parent.mkdir(parents=True, exist_ok=True)
    stdin.write_bytes(request.prompt.encode(errors="replace"))
    streams = AgentCall(stdin, stderr, bench.programs.path, read_only=bool(request.schema))
    try:
        finished = workspace.run(argv, env, plan.limits.agent_seconds, stdout, streams)
    except OSError as error:
        return Answer(f"{argv[0]}: {error.strerror}", "could not start")
    if finished.timed_out:
        return Answer(failure=f"was ended after {plan.limits.agent_seconds:g} s")
    answer, complaint = adapter.answer(stdout, finished.code), tail(stderr, 1000).strip()
    if finished.code and complaint.startswith(("bwrap: ", "sandbox-exec: ")):
        return Answer(complaint, "could not start")
    if finished.code:
        said = one_line(complaint.rpartition("\n")[2], 200)
        answer = answer._replace(failure=f"exited {finished.code}" + (said and f": {said}"))
    return answer._replace(text=answer.text or complaint) if answer.trouble else answer


def troubled(who: str, answer: Answer) -> LaneError:
    """The error that ends a run when an agent meets trouble that is not the task's fault."""
    assert answer.trouble
    said = one_line(answer.text) and f": {one_line(answer.text)}"
    return LaneError(f"{who} stopped ({answer.trouble}){said}", *_ON_TROUBLE[answer.trouble])


def missing_program(bench: Bench, route: Json, commit: str | None) -> str | None:
    """Why an agent could not be started from `commit`, if it could not."""
    argv = ADAPTERS[route["use"]].launch(route, None).argv
    for index in route.get("from_head", ()):
        entry = bench.objects.find(bench.lane.tree_of(commit), os.path.normpath(argv[index]))
        if entry is None:
            return f"{argv[index]} is not committed in this repo"
        if index == 0:
            return f"{argv[0]} is not committed as executable" if entry.mode == FILE else None
    path = bench.implement.environment(bench.lane.plan).get("PATH")
    return None if shutil.which(argv[0], path=path) else f"{argv[0]} was not found"
