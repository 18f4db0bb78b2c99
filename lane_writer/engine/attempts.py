"""One call of the implementer, and keeping whatever it leaves."""

import re
import time
from pathlib import Path
from typing import NamedTuple

from . import agents
from .agents.base import Answer, Trouble, json_object
from .errors import Exit, LaneError, Stopped
from .gate.case import Case
from .places.bench import Bench
from .prompts import NOTES_LIMIT, implementer_prompt
from .store.git import GitError
from .store.plan import Task
from .text import one_line

_ON_TROUBLE: dict[Trouble, tuple[str, Exit]] = {
    "usage limit": ("run again when the limit has reset", Exit.AGAIN),
    "service down": ("run again when the service is back", Exit.AGAIN),
    "login": ("log in to the agent's CLI, and run again", Exit.PERSON),
    "could not start": ("make the agent's command work in a terminal, and run again", Exit.PERSON),
}


class Attempt(NamedTuple):
    tree: str | None  # None when the workspace could not be read; `notes` then says why.
    notes: str
    blocked: str | None
    ref: str
    logs: Path


def attempt(bench: Bench, case: Case, evidence: str) -> Attempt:
    """Let the implementer work in its workspace. Trouble that is not its fault is raised."""
    lane, task = bench.lane, case.task
    bench.processes.raise_if_stopping()
    prompt = implementer_prompt(lane, case, evidence)
    lane.state.record("attempt", task, head=lane.head)
    number = lane.state.of(task).attempts
    logs = bench.logs(task.id, str(number))
    bench.say(f"{task.id}: attempt {number}" + (", a repair" if evidence else ""))
    started = time.monotonic()
    try:
        env = {"LANE_TASK": task.id, "LANE_ATTEMPT": str(number)}
        answer = agents.call(bench, case, "implementer", prompt, env, logs)
    except Stopped:
        _keep(bench, task, lane.head, Answer(), time.monotonic() - started)
        raise
    tree, unreadable = _keep(bench, task, lane.head, answer, time.monotonic() - started)
    if answer.trouble:
        said = one_line(answer.text) and f": {one_line(answer.text)}"
        cause = f"the implementer stopped on task {task.id} ({answer.trouble}){said}"
        raise LaneError(cause, *_ON_TROUBLE[answer.trouble])
    notes = unreadable or answer.text.strip()[-NOTES_LIMIT:]
    return Attempt(tree, notes, _blocked(answer.text), lane.state.of(task).ref, logs)


def keep_interrupted(bench: Bench) -> None:
    """Keep what the implementer had written when the last run was killed."""
    calls = [e for e in bench.lane.journal.events if e["event"] in ("attempt", "answer")]
    if calls and (last := calls[-1])["event"] == "attempt" and bench.lane.git.read(last["head"]):
        task = Task(last["task"], "", last["hash"], ())
        _keep(bench, task, last["head"], Answer(), None)
        if ref := bench.lane.state.of(task).ref:
            bench.say(f"{task.id}: the interrupted attempt is kept as {ref}")


def _keep(
    bench: Bench, task: Task, head: str | None, answer: Answer, seconds: float | None
) -> tuple[str | None, str]:
    """Snapshot the workspace under a ref. Returns its tree, or why there is none."""
    assert head
    lane, objects = bench.lane, bench.objects
    tree, unreadable, ref = None, "", ""
    try:
        tree = bench.implement.snapshot()
    except GitError as error:
        unreadable = error.said
    if tree:
        # On top of the head's lanes, so that `git show` gives just the attempt's change.
        changes = objects.diff(lane.code_of(head), tree)
        whole = objects.edit(lane.tree_of(head), {change.path: change.new for change in changes})
        number = lane.state.of(task).attempts
        commit = objects.write_commit(whole, [head], f"Attempt {number} at task {task.id}")
        ref = f"refs/lane/{lane.name}/{task.id}/{number}-{commit[:7]}"
        lane.git.set_ref(ref, commit)
    cost = {"cost_usd": answer.cost_usd, "tokens": answer.tokens}
    timing = {"seconds": seconds and round(seconds, 3)}
    lane.state.record("answer", task, ref=ref, free=bool(answer.trouble), **cost, **timing)
    return tree, unreadable


def _blocked(text: str) -> str | None:
    # A model may put its last line in a code fence.
    last = re.sub(r"[`\s]+$", "", text[-8000:]).rpartition("\n")[2].strip("` \t")
    reason = json_object(last).get("blocked")
    return one_line(str(reason), 700) if reason else None
