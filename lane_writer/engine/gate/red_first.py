"""Red first: a check proves something only if it has been seen to fail."""

from pathlib import Path
from typing import Literal, NamedTuple

from ..places.bench import Bench
from ..places.workspace import SetupFailed
from ..store.plan import Task
from .case import Case
from .checks import Result, Trial


class Before(NamedTuple):
    finding: Literal["needs work", "already met", "proves nothing"]
    results: list[Result]
    why: str = ""


def red_first(bench: Bench, case: Case, logs: Path) -> Before:
    """Run a task's checks before any work."""
    task, head = case.task, case.source
    results = _run(bench, case, case.start, logs / "before")
    if _failed(task, results):
        return Before("needs work", results)
    if unclear := next((result for result in results if not result.passed), None):
        why = f"check {unclear.summary} before any work, and that does not count as failing"
        return Before("proves nothing", results, why)
    if task.kind == "refactor":
        return Before("needs work", results)

    lane = bench.lane
    then = bench.objects.edit(lane.code_of(_added_in(bench, task, head)), lane.given(task, head))
    if then != case.start:
        earlier = _run(bench, case, then, logs / "when-added")
        if _failed(task, earlier):
            return Before("already met", earlier)
    why = "its checks pass before any work, so they prove nothing; add one that fails today"
    return Before("proves nothing", results, why + ", or set `kind: refactor`")


def _run(bench: Bench, case: Case, tree: str, logs: Path) -> list[Result]:
    try:
        return Trial(bench, case.plan, tree, logs).run(case.task.checks)
    except SetupFailed as failure:
        if case.task.kind != "bootstrap" and tree == case.start:
            raise
        return [Result(case.task.checks, "missing", "setup fails", failure.cause)]


def _failed(task: Task, results: list[Result]) -> bool:
    # Providing the runner is a bootstrap task's job.
    red = ("fail", "missing") if task.kind == "bootstrap" else ("fail",)
    return any(result.outcome in red for result in results)


def _added_in(bench: Bench, task: Task, head: str) -> str:
    lane = bench.lane
    log = ("rev-list", "--topo-order", head, "--", f"{lane.path}/lane.json")
    added = head
    for commit in lane.git.text(*log).split():
        plan = lane.plan_at(commit)
        if plan is None or task.id not in plan.tasks:
            break
        added = commit
    return added
