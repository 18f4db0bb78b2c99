"""What agents are told. Text that is the same for every task comes first."""

from collections.abc import Iterable

from ..gate.case import Case
from ..gate.runner import test_command
from ..store.lane import Lane
from ..store.plan import Check, Plan

NOTES_LIMIT = 1500  # Characters of an answer that are kept for dependent tasks.
_LISTED = 40


def implementer_prompt(lane: Lane, case: Case, evidence: str) -> str:
    plan, task = case.plan, case.task
    notes = ((id, lane.receipts.get(id, {}).get("notes")) for id in task.needs)
    scope = ["anything that is not protected"] if task.scope is None else task.scope
    forbidden = (r["name"] for r in plan.forbid if "what" not in r and r["name"] not in task.allow)
    limits = (f"At most {most} {unit} changed" for unit, most in task.limits.items())
    return joined(
        brief(lane, case, "implementer"),
        mission_sections(plan),
        section("## Also protected", bullets(plan.protect)),
        section("## Text that you may not add to code", bullets(forbidden)),
        section("## Must keep passing", bullets(_describe(case, c) for c in plan.regression)),
        f"# Your task: {task.id}\n\n{task.title}",
        task.detail,
        section("## Rubric", bullets(task.rubric)),
        section("## Read first", bullets(task.read)),
        section("## Scope: the files that you may change", bullets(scope, 200) or "None."),
        section("## Size", bullets(limits)),
        section("## Protected files that this task may change or delete", bullets(task.revises)),
        section(
            "## Given files: already in place, and edits are undone", bullets(case.given, _LISTED)
        ),
        section("## Checks that must pass", bullets(_describe(case, c) for c in task.checks)),
        *(section(f"## Notes from task {id}", text or "") for id, text in notes),
        section("## Why the last attempt was rejected", evidence),
    )


def brief(lane: Lane, case: Case, role: str) -> str:
    """A role's standing instructions, from the lane's doctrine."""
    path = f"{lane.path}/doctrine/roles/{role}.md"
    return lane.objects.text(lane.tree_of(case.commit), path)


def mission_sections(plan: Plan) -> str:
    return joined(
        section("# Mission", plan.mission),
        section("## Not part of the mission", bullets(plan.non_goals)),
        section("## Context", plan.context),
    )


def joined(*parts: str) -> str:
    return "\n\n".join(part.strip("\n") for part in parts if part.strip()) + "\n"


def section(heading: str, body: str) -> str:
    return f"{heading}\n\n{body}" if body.strip() else ""


def bullets(items: Iterable[str], limit: int | None = None) -> str:
    lines = [f"- {item}" for item in items]
    rest = [f"- and {len(lines) - limit} more"] if limit and len(lines) > limit else []
    return "\n".join(lines[:limit] + rest)


def _describe(case: Case, check: Check) -> str:
    if command := case.plan.command_of(check):
        if case.plan.rests_on(check, case.task.hidden):
            return (
                f"A hidden check, which you cannot see or run, and should not write: {check.name}"
            )
        if check.kind == "run":
            return f"This command exits 0: {command}"
        command = test_command(case.plan, [check]).replace(" --junitxml={junit}", "")
        return f"These tests pass: {command.replace('{junit}', '/tmp/junit.xml')}"
    if check.kind == "exists":
        return f"{check.target} exists"
    has = "contains" if check.kind == "contains" else "exists, and does not contain"
    return f"{check.target} {has} this text: {check.text}"
