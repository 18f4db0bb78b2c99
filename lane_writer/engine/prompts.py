"""What an implementer is told. Text that is the same for every task comes first."""

from collections.abc import Iterable

from .gate.case import Case
from .store.lane import Lane
from .store.plan import Check, Plan

NOTES_LIMIT = 1500  # Characters of an answer that are kept for dependent tasks.
_LISTED = 40


def implementer_prompt(lane: Lane, case: Case, evidence: str) -> str:
    plan, task = case.plan, case.task
    brief = f"{lane.path}/doctrine/roles/implementer.md"
    notes = ((id, lane.receipts.get(id, {}).get("notes")) for id in task.needs)
    scope = ["anything that is not protected"] if task.scope is None else task.scope
    parts = [
        (lane.objects.file(lane.tree_of(case.source), brief) or b"").decode(errors="replace"),
        _section("# Mission", plan.mission),
        _section("## Not part of the mission", _list(plan.non_goals)),
        _section("## Context", plan.context),
        _section("## Also protected", _list(plan.protect)),
        _section("## Must keep passing", _list(_describe(plan, c) for c in plan.regression)),
        f"# Your task: {task.id}\n\n{task.title}",
        task.detail,
        _section("## Rubric", _list(task.rubric)),
        _section("## Read first", _list(task.read)),
        _section("## Scope: the files that you may change", _list(scope) or "None."),
        _section("## Protected files that this task may change or delete", _list(task.revises)),
        _section(
            "## Given files: already in place, and edits are undone", _list(task.given, _LISTED)
        ),
        _section("## Checks that must pass", _list(_describe(plan, c) for c in task.checks)),
        *(_section(f"## Notes from task {id}", text or "") for id, text in notes),
        _section("## Why the last attempt was rejected", evidence),
    ]
    return "\n\n".join(part.strip("\n") for part in parts if part.strip()) + "\n"


def _describe(plan: Plan, check: Check) -> str:
    match check.kind:
        case "run":
            return f"This command exits 0: {check.target}"
        case "test":
            command = plan.test_command.replace("{junit}", "/dev/null")
            return f"These tests pass: {command.replace('{files}', check.target)}"
        case "exists":
            return f"{check.target} exists"
    has = "contains" if check.kind == "contains" else "exists, and does not contain"
    return f"{check.target} {has} this text: {check.text}"


def _section(heading: str, body: str) -> str:
    return f"{heading}\n\n{body}" if body.strip() else ""


def _list(items: Iterable[str], limit: int | None = None) -> str:
    lines = [f"- {item}" for item in items]
    rest = [f"- and {len(lines) - limit} more"] if limit and len(lines) > limit else []
    return "\n".join(lines[:limit] + rest)
