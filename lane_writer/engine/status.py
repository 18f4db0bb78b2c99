"""Where a lane stands. This only reads, and runs no check."""

import json
from collections import Counter
from typing import NamedTuple

from .errors import Exit
from .store.lane import Lane
from .store.plan import GUARD, MERGE, PROOF, Task, guard_task
from .store.state import TaskState
from .text import count, one_line, printable, some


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
    all_done = len(lane.done()) == len(lane.plan.tasks)
    return all_done and lane.state.proof == lane.proof_subject()


def breaker_tripped(lane: Lane) -> bool:
    tasks = lane.plan.tasks
    held = [id for id in lane.state.streak if id in tasks and lane.state.of(tasks[id]).held]
    return len(held) >= lane.plan.limits.breaker


def outlook(lane: Lane, table: list[Row]) -> Outlook:
    if stale := lane.staleness():
        return Outlook(Exit.BAD_INPUT, stale.cause, stale.hint)
    if tampering := _tampering(lane):
        return Outlook(Exit.PERSON, tampering, lane.command("run") + "  # checks it again")
    statuses = Counter(row.status for row in table)
    held = [row.task.id for row in table if row.status == "held"]
    progress = f"{statuses['done']} of {count(len(lane.plan.tasks), 'task')} done"
    if lane.tip and lane.journal.last("started") and lane.tip not in lane.journal.own_commits():
        why = f"not audited: {lane.branch} has commits that this clone did not make"
        return Outlook(Exit.AGAIN, why, lane.command("run"))
    if is_proved(lane) and statuses["done"] == len(table):
        shipped = lane.receipt_files(lane.git.resolve("HEAD")) == lane.receipt_files(lane.tip)
        base = lane.state.base
        step = f"git merge {lane.branch}  # on {base}, after `git log -p {base}..{lane.branch}`"
        step = step if lane.tip and not shipped else ""
        return Outlook(Exit.OK, f"complete: {progress}, and proven", step)
    if statuses["running"]:
        return Outlook(Exit.AGAIN, f"running: {progress}", lane.command("status"))
    tripped = breaker_tripped(lane)
    if held and (tripped or not statuses["ready"] or MERGE in held):
        why = "the breaker tripped" if tripped else "nothing else can run"
        first = MERGE if MERGE in held else held[0]
        step = f"{lane.command('retry ' + first)} && {lane.command('run')}"
        summary = f"needs a person: {progress}, {len(held)} held, and {why}"
        return Outlook(Exit.PERSON, summary, f"{step}  # once its cause is fixed")
    unproved = ", and the final proof is still to run" * (not statuses["ready"])
    return Outlook(Exit.AGAIN, f"work remains: {progress}{unproved}", lane.command("run"))


def as_json(lane: Lane, table: list[Row]) -> str:
    tasks = [
        {"id": task.id, "status": status, "attempts": attempts, "reason": reason}
        for task, status, attempts, reason in table
    ]
    known = {"baseline": lane.baseline_at(lane.head).names(), "flaky": lane.state.flaky}
    complete = outlook(lane, table).code == Exit.OK
    return json.dumps({"complete": complete, "tasks": tasks, **known})


def as_text(lane: Lane, table: list[Row]) -> str:
    width = max(len(row.task.id) for row in table)
    lines = []
    for task, status, attempts, reason in table:
        notes = [count(attempts, "attempt")] * bool(attempts) + [reason] * (status == "waiting")
        note = f"  ({', '.join(notes)})" if notes else ""
        lines.append(f"{status:8} {task.id:{width}}  {one_line(task.title, 70)}{note}")
    return "\n".join([*lines, "", closing(lane, table, outlook(lane, table))])


def closing(lane: Lane, table: list[Row], ahead: Outlook, next_step: bool = True) -> str:
    """What is held and why, where the lane stands, and what to type."""
    lines = []
    for task, status, attempts, reason in table:
        if status == "held":
            lines += [f"Held: {task.id}", f"  why: {reason}"]
            if attempts and (ref := lane.state.of(task).ref) and lane.git.resolve(ref):
                lines.append(f"  last attempt: git show {ref}")
            if lane.state.of(task).vetoed:
                lines.append(
                    f"  to overrule the review: {lane.command(f'waive {task.id}')} --reason WHY"
                )
            if (logs := lane.private / "logs" / task.id).is_dir():
                lines.append(f"  logs: {logs}")
    if baseline := lane.baseline_at(lane.head).names():
        lines.append(f"Baseline, already failing and let off: {some(baseline)}")
    if lane.state.flaky:
        lines.append(f"Flaky, and worth a look: {some(lane.state.flaky)}")
    _, summary, step = ahead
    lines.append(f"Lane {lane.name}: {summary}")
    if step and next_step:
        lines.append(f"Next: {step}")
    return printable("\n".join(lines))


def _own_tasks(lane: Lane, running: str | None) -> list[Task]:
    """The engine's own tasks, which show only while there is one to work."""
    states = ((id, lane.state.tasks.get(id)) for id in (MERGE, PROOF, GUARD))
    open_ones = {
        id: s for id, s in states if s and (s.held or s.rejections or s.unjudged or id == running)
    }
    if not open_ones:
        return []
    # If the base cannot be found, its merge is no less open.
    base = lane.state.base and lane.git.branch_tip(lane.state.base)
    current = [
        Task(MERGE, "Merge the base branch", base or open_ones.get(MERGE, TaskState({})).hash, ()),
        Task(PROOF, "Make the final proof pass", lane.plan.digest, ()),
        guard_task(lane.plan.digest, lane.code),
    ]
    return [
        task for task in current if task.id in open_ones and open_ones[task.id].hash == task.hash
    ]


def _tampering(lane: Lane) -> str | None:
    """What stopped the last run, or what the last audit of the present tip found."""
    started = False
    for event in reversed(lane.journal.events):
        started = started or event["event"] == "started"
        if event["event"] == "tripped" and not started:
            return f"it was tampered with during the last run: {some(event['what'])}"
        if event["event"] in ("tampered", "audited") and event["commit"] == lane.tip:
            return event.get("reason")
    return None
