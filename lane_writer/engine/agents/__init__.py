"""Calling an agent. Each CLI is one small adapter."""

import os
import shutil
from pathlib import Path

from ..gate.case import Case
from ..places.bench import Bench
from ..places.process import tail
from ..store.formats import Json
from ..store.objects import FILE
from ..store.plan import Plan
from ..store.sources import FILES
from . import claude, command
from .base import Adapter, Answer

ADAPTERS: dict[str, Adapter] = {"claude": claude, "command": command}


def call(
    bench: Bench, case: Case, role: str, prompt: str, env: dict[str, str], logs: Path
) -> Answer:
    """Run a role's agent in the implementer's workspace, which must be ready."""
    plan = case.plan
    route, workspace = plan.agents[role], bench.implement
    adapter = ADAPTERS[route["use"]]
    argv, changes = adapter.launch(route)
    merged = {**workspace.environment(plan), **changes, **env, "LANE_ROLE": role}
    stdin, stdout, stderr = (logs / f"{role}.{name}" for name in ("prompt.md", "out", "err"))
    logs.mkdir(parents=True, exist_ok=True)
    stdin.write_bytes(prompt.encode(errors="replace"))
    try:
        finished = bench.processes.run(
            _from_head(bench, case, route, argv),
            cwd=workspace.path,
            env={name: value for name, value in merged.items() if value is not None},
            seconds=plan.limits.agent_seconds,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
        )
    except OSError as error:
        return Answer(f"{argv[0]}: {error.strerror}", "could not start")
    if finished.timed_out:
        bench.say(f"the {role} was ended after {plan.limits.agent_seconds:g} s")
        return Answer()
    answer = adapter.answer(stdout, finished.code)
    return (
        answer._replace(text=tail(stderr, 1000)) if answer.trouble and not answer.text else answer
    )


def missing_program(bench: Bench, plan: Plan, role: str, commit: str | None) -> str | None:
    """Why a role's agent could not be started from `commit`, if it could not."""
    route = plan.agents[role]
    argv = ADAPTERS[route["use"]].launch(route).argv
    for index in route.get("from_head", ()):
        entry = bench.objects.find(bench.lane.tree_of(commit), os.path.normpath(argv[index]))
        if entry is None:
            return f"{argv[index]} is not committed in this repo"
        if index == 0:
            return f"{argv[0]} is not committed as executable" if entry.mode == FILE else None
    path = bench.implement.environment(plan).get("PATH")
    return None if shutil.which(argv[0], path=path) else f"{argv[0]} was not found"


def _from_head(bench: Bench, case: Case, route: Json, argv: list[str]) -> list[str]:
    """Point relative programs at a copy of the lane's head, which no candidate can change."""
    if route.get("from_head"):
        lane = bench.lane
        tree = bench.objects.edit(lane.tree_of(case.source), {f"{lane.path}/{FILES}": None})
        bench.programs.check_out(tree)
        for index in route["from_head"]:
            argv[index] = str(bench.programs.path / argv[index])
    return argv
