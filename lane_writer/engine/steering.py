"""What a person can tell a lane: try a task again, or stop."""

import contextlib
import difflib
import os
import signal
import time

from . import status
from .errors import Exit, LaneError
from .store.lane import Lane
from .text import some

_STOP_SECONDS = 60


def retry(lane: Lane, ids: list[str]) -> Exit:
    """Renew the allowance of tasks. Their counts of attempts stay."""
    with lane.locked():
        rows = {row.task.id: row for row in status.rows(lane)}
        for id in ids:
            if id not in rows:
                close = difflib.get_close_matches(id, rows, 1)
                hint = f"did you mean {close[0]}?" if close else f"the tasks are {some(rows, 20)}"
                raise LaneError(f"lane {lane.name} has no task {id!r}", hint)
            if rows[id].status == "done":
                hint = "to have it done again, change its checks or rubric in mission.yaml"
                raise LaneError(f"task {id} is done", hint)
        for id in ids:
            lane.state.record("retry", rows[id].task)
        # A tip that is not this clone's own may be built on only after a run has audited it.
        if lane.tip in lane.journal.own_commits() and not lane.git.checked_out_at(lane.ref):
            lane.save_state()
    print(f"Renewed the allowance of {some(ids, 20)}.\nNext: {lane.command('run')}")
    return Exit.OK


def stop(lane: Lane) -> Exit:
    """Ask the run to end, and wait until it has saved its work."""
    pid = (lane.lock.holder() or {}).get("pid")
    if pid is None:
        print(f"Lane {lane.name} is not running.")
        return Exit.OK
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, signal.SIGTERM)
    deadline = time.monotonic() + _STOP_SECONDS
    while (lane.lock.holder() or {}).get("pid") == pid:
        if time.monotonic() > deadline:
            cause = f"process {pid} has not ended after {_STOP_SECONDS} s"
            raise LaneError(cause, f"`kill -9 {pid}` is safe: the next run resumes", Exit.PERSON)
        time.sleep(0.05)
    print(f"Stopped.\nNext: {lane.command('run')}")
    return Exit.OK
