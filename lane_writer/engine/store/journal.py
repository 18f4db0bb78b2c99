"""This clone's append-only record of what its engine did, as JSON Lines."""

import json
import os
import time
from pathlib import Path

from .formats import FORMAT, Json, damaged, decode


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        data = path.read_bytes() if path.exists() else b""
        # A last line with no newline was torn by a crash, before anything could depend on it.
        self._whole = data.rfind(b"\n") + 1
        lines = data[: self._whole].splitlines()
        self.id: str = (
            decode(lines[0], f"{path}:1", journal=str)["journal"] if lines else os.urandom(8).hex()
        )
        self.events = [self._parse(line, number) for number, line in enumerate(lines[1:], 2)]

    def append(self, event: Json) -> None:
        event["time"] = round(time.time(), 3)
        lines = [event] if self._whole else [{"format": FORMAT, "journal": self.id}, event]
        with self.path.open("ab") as file:
            file.truncate(self._whole)
            self._whole += file.write("".join(json.dumps(line) + "\n" for line in lines).encode())
        self.events.append(event)

    def commits(self, *kinds: str) -> set[str]:
        return {event["commit"] for event in self.events if event["event"] in kinds}

    def own_commits(self) -> set[str]:
        """The commits that this clone made, audited, or took from the base branch."""
        return self.commits("started", "opened", "merged", "landed", "saved", "audited")

    def _parse(self, line: bytes, number: int) -> Json:
        try:
            event = json.loads(line)
        except ValueError as error:
            raise damaged(f"{self.path}:{number}", str(error)) from None
        if not isinstance(event, dict) or not {"n", "event"} <= event.keys():
            raise damaged(f"{self.path}:{number}", "it is not an event")
        return event
