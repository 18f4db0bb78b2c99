"""One run per lane. The kernel frees the lock when its holder dies, so it is never stale."""

import fcntl
import json
import os
import time
from pathlib import Path

from .formats import Json


class Lock:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._held: int | None = None

    def acquire(self) -> bool:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o666)
        for _ in range(10):  # A reader holds it for an instant, to see whether it is free.
            if _try(descriptor, fcntl.LOCK_EX):
                self._held = descriptor
                self.announce(None)
                return True
            time.sleep(0.02)
        os.close(descriptor)
        return False

    def announce(self, task: str | None) -> None:
        """Tell readers who holds the lock, and which task it is working."""
        assert self._held is not None
        os.pwrite(self._held, json.dumps({"pid": os.getpid(), "task": task}).ljust(160).encode(), 0)

    def release(self) -> None:
        if self._held is not None:
            os.ftruncate(self._held, 0)
            os.close(self._held)
            self._held = None

    def holder(self) -> Json | None:
        """What the holder announced, or None when the lock is free."""
        if not self._path.exists():
            return None
        with self._path.open("rb") as file:
            if _try(file.fileno(), fcntl.LOCK_SH):
                return None
            return dict(json.loads(file.read() or b"{}"))


def _try(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
