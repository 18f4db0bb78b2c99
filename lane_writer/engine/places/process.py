"""The one place that starts agents, setup and checks, and makes sure that they end."""

import contextlib
import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ..errors import Stopped

GRACE_SECONDS = 2  # Between the polite signal and the final one.

# Reads the running process groups on each line. Its input ends only when the engine is gone.
_WATCHDOG = 'while read -r line; do all=$line; done; for g in $all; do kill -s KILL -- "-$g"; done'


class Finished(NamedTuple):
    code: int
    timed_out: bool
    seconds: float


class Processes:
    def __init__(self) -> None:
        self.stopping = False
        self.started = 0
        self._groups: set[int] = set()
        self._telling = threading.Lock()
        self._watchdog = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def run(
        self,
        argv: Sequence[str],
        *,
        cwd: Path,
        env: Mapping[str, str],
        seconds: float,
        stdout: Path,
        stderr: Path | None = None,
        stdin: Path | None = None,
    ) -> Finished:
        """Run a program in its own group, and end whatever it leaves running there.

        Its streams are files, so no child can stall the engine by holding a pipe.
        """
        self.raise_if_stopping()
        self.started += 1
        started = time.monotonic()
        stdout.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.ExitStack() as files:
            process = subprocess.Popen(
                argv,
                cwd=cwd,
                env=env,
                stdin=files.enter_context(open(stdin or os.devnull, "rb")),
                stdout=files.enter_context(stdout.open("wb")),
                stderr=files.enter_context(stderr.open("wb")) if stderr else subprocess.STDOUT,
                start_new_session=True,
            )
        self._watch(self._groups.add, process.pid)
        deadline = threading.Timer(seconds, self._end, [process.pid])
        deadline.daemon = True
        deadline.start()
        if self.stopping:
            self._end(process.pid)
        code = process.wait()
        deadline.cancel()
        _signal(process.pid, signal.SIGKILL)
        self._watch(self._groups.discard, process.pid)
        self.raise_if_stopping()
        elapsed = time.monotonic() - started
        return Finished(code, elapsed >= seconds, round(elapsed, 3))

    def stop(self) -> None:
        """End what is running, and start nothing more. Safe in a signal handler."""
        self.stopping = True
        for group in list(self._groups):
            self._end(group)

    def raise_if_stopping(self) -> None:
        if self.stopping:
            raise Stopped

    def close(self) -> None:
        self._watchdog.communicate()

    def _end(self, group: int) -> None:
        _signal(group, signal.SIGTERM)
        final = threading.Timer(
            GRACE_SECONDS, lambda: group in self._groups and _signal(group, signal.SIGKILL)
        )
        final.daemon = True
        final.start()

    def _watch(self, change: Callable[[int], None], group: int) -> None:
        assert self._watchdog.stdin
        with self._telling, contextlib.suppress(BrokenPipeError):
            change(group)
            self._watchdog.stdin.write(" ".join(map(str, self._groups)).encode() + b"\n")


def _signal(group: int, number: int) -> bool:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)
        return True
    return False


def tail(log: Path, limit: int) -> str:
    """The end of a log, however large it is."""
    if not log.is_file():  # With no sandbox, what wrote it can also remove it.
        return ""
    with log.open("rb") as file:
        skipped = file.seek(max(0, file.seek(0, os.SEEK_END) - limit))
        return "[...]\n" * (skipped > 0) + file.read(limit).decode(errors="replace")
