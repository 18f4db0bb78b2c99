"""Where a lane stands. This only reads, and runs no check."""

import json
from collections import Counter
from typing import NamedTuple

from .errors import Exit
from .store.lane import Lane
from .store.plan import MERGE, PROOF, Task
from .text import count, one_line, printable, some

_OWN_TITLES = {MERGE: "Merge the base branch", PROOF: "Make the final proof pass"}


class Row(NamedTuple):
    task: Task
    status: str
    attempts: int
    reason: str


class Outlook(NamedTuple):
    code: Exit
    summary: str
    next_step: str


def rows(lane: Lane, running: str | None = None) -> list[Row]:
    done, found = lane.done(), []
    for task in [*lane.plan.tasks.values(), *_own_tasks(lane, running)]:
        state = lane.state.of(task)
        waits_for = [id for id in task.after if id not in done]
        if task.id in done:
            status, reason = "done", ""
        elif task.id == running:
            status, reason = "running", state.reason
        elif state.held:
            status, reason = "held", state.reason
        elif waits_for:
            status, reason = "waiting", f"needs {some(waits_for)}"
        else:
            status, reason = "ready", state.reason
        found.append(Row(task, status, state.attempts, reason))
    return found


def is_proved(lane: Lane) -> bool:
    """Complete means proven, for this plan and this tree."""
    proof = lane.state.proof or {}
    if proof.get("plan") != lane.plan.digest or len(lane.done()) < len(lane.plan.tasks):
        return False
    return proof.get("tree") == lane.code


def breaker_tripped(lane: Lane) -> bool:
    tasks = lane.plan.tasks
    held = [id for id in lane.state.streak if id in tasks and lane.state.of(tasks[id]).held]
    return len(held) >= lane.plan.limits.breaker


def outlook(lane: Lane, table: list[Row]) -> Outlook:
    if stale := lane.staleness():
        return Outlook(Exit.BAD_INPUT, stale.cause, stale.hint)
    if tampering := _tampering(lane):
        return Outlook(Exit.PERSON, tampering, lane.command("run") + "  # says how to undo it")
    statuses = Counter(row.status for row in table)
    held = [row.task.id for row in table if row.status == "held"]
    progress = f"{statuses['done']} of {count(len(lane.plan.tasks), 'task')} done"
    if is_proved(lane) and not statuses["running"] and MERGE not in held:
        base = lane.state.base
        step = f"git merge {lane.branch}  # on {base}, after `git log -p {base}..{lane.branch}`"
        return Outlook(Exit.OK, f"complete: {progress}, and proven", step if lane.tip else "")
    if statuses["running"]:
        return Outlook(Exit.AGAIN, f"running: {progress}", lane.command("status"))
    tripped = breaker_tripped(lane)
    if held and (tripped or not statuses["ready"] or MERGE in held):
        why = "the breaker tripped" if tripped else "nothing else can run"
        first = MERGE if MERGE in held else held[0]
        step = (
            f"{lane.command('retry ' + first)} && {lane.command('run')}  # once its cause is fixed"
        )
        return Outlook(
            Exit.PERSON, f"needs a person: {progress}, {len(held)} held, and {why}", step
        )
    unproved = ", and the final proof is still to run" * (not statuses["ready"])
    return Outlook(Exit.AGAIN, f"work remains: {progress}{unproved}", lane.command("run"))


def as_json(lane: Lane, table: list[Row]) -> str:
    tasks = [
        {"id": task.id, "status": status, "attempts": attempts, "reason": reason}
        for task, status, attempts, reason in table
    ]
    baseline = sorted({str(red) for red in lane.baseline_at(lane.head)})
    complete = outlook(lane, table).code == Exit.OK
    return json.dumps({"complete": complete, "tasks": tasks, "baseline": baseline})


def as_text(lane: Lane, table: list[Row]) -> str:
    width = max(len(row.task.id) for row in table)
    lines = []
    for task, status, attempts, reason in table:
        notes = [count(attempts, "attempt")] * bool(attempts) + [reason] * (status == "waiting")
        note = f"  ({', '.join(notes)})" if notes else ""
        lines.append(f"{status:8} {task.id:{width}}  {one_line(task.title, 70)}{note}")
    return "\n".join([*lines, "", closing(lane, table)])


def closing(lane: Lane, table: list[Row], next_step: bool = True) -> str:
    """What is held and why, where the lane stands, and what to type."""
    lines = []
    for task, status, attempts, reason in table:
        if status == "held":
            lines += [f"Held: {task.id}", f"  why: {reason}"]
            if attempts and (ref := lane.state.of(task).ref) and lane.git.resolve(ref):
                lines.append(f"  last attempt: git show {ref}")
            if (logs := lane.private / "logs" / task.id).is_dir():
                lines.append(f"  logs: {logs}")
    if baseline := sorted({str(red) for red in lane.baseline_at(lane.head)}):
        lines.append(f"Baseline, already failing and not the lane's doing: {some(baseline)}")
    _, summary, step = outlook(lane, table)
    lines.append(f"Lane {lane.name}: {summary}")
    if step and next_step:
        lines.append(f"Next: {step}")
    return printable("\n".join(lines))


def _own_tasks(lane: Lane, running: str | None) -> list[Task]:
    """The engine's own tasks, which show only while there is one to work."""
    found = []
    for id, title in _OWN_TITLES.items():
        state = lane.state.tasks.get(id)
        if state and (state.held or state.rejections or id == running):
            base = lane.state.base
            current = lane.plan.digest if id == PROOF else base and lane.git.branch_tip(base)
            if state.hash == current:
                found.append(Task(id, title, state.hash, ()))
    return found


def _tampering(lane: Lane) -> str | None:
    """What the last audit of the present tip found."""
    for event in reversed(lane.journal.events):
        if event["event"] in ("tampered", "audited") and event["commit"] == lane.tip:
            return event.get("reason")
    return None
