"""Attempts, holds, spend and the proof: state.json, plus the journal's events since it was saved.

What is done is not kept here. Receipts alone say that.
"""

from typing import NamedTuple

from .formats import Json, decode, encode
from .journal import Journal
from .plan import MERGE, PROOF, Task


class Red(NamedTuple):
    """An entry of the baseline: something that was failing before the lane touched it."""

    check: str
    test: str = ""  # Empty when the whole check is red, and no report says which tests.

    def __str__(self) -> str:
        return self.test or self.check


class TaskState:
    def __init__(self, saved: Json) -> None:
        self.hash: str = saved.get("hash", "")  # The version of the task that the allowance is for.
        self.attempts: int = saved.get("attempts", 0)
        self.cost_usd: float | None = saved.get("cost_usd")
        self.rejections: int = saved.get("rejections", 0)  # Since the allowance was last renewed.
        self.held: bool = saved.get("held", False)
        self.reason: str = saved.get("reason", "")
        self.ref: str = saved.get("ref", "")  # The last attempt.
        self.evidence = ""  # Check output stays in the journal, and out of the repo.

    def renew(self) -> None:
        self.rejections, self.held = 0, False


class State:
    def __init__(self, data: bytes | None, where: str, journal: Journal) -> None:
        saved = {} if data is None else decode(data, where, base=str, tasks=dict, journals=dict)
        self.journal = journal
        self.base: str | None = saved.get("base")
        self.proof: Json | None = saved.get("proof")
        self.streak: list[str] = saved.get("streak", [])  # Held since the last landing.
        self.tasks = {id: TaskState(task) for id, task in saved.get("tasks", {}).items()}
        # How far each clone's journal is already counted in.
        self._counted: dict[str, int] = saved.get("journals", {})
        self._last = self._counted.get(journal.id, 0)
        for event in journal.events:
            if event["n"] > self._last:
                self._apply(event)
            elif event["event"] == "rejected" and event["task"] in self.tasks:
                task = self.tasks[event["task"]]
                task.evidence = event["evidence"] if task.reason == event["reason"] else ""
        self._saved = saved

    def of(self, task: Task) -> TaskState:
        """A task's state. An amended task has a new allowance, and keeps its counts."""
        return self._of(task.id, task.hash)

    def record(self, event: str, task: Task | None = None, **fields: object) -> None:
        about = {"task": task.id, "hash": task.hash} if task else {}
        entry = {"n": self._last + 1, "event": event, **about, **fields}
        self.journal.append(entry)
        self._apply(entry)

    def take_unsaved(self) -> bytes | None:
        """state.json, if it would say anything new since it was read or last taken."""
        tasks = {
            id: {name: value for name, value in vars(task).items() if name != "evidence"}
            for id, task in self.tasks.items()
            if task.attempts or task.held or task.rejections
        }
        now = {"base": self.base, "proof": self.proof, "streak": self.streak, "tasks": tasks}
        if all(self._saved.get(name) == value for name, value in now.items()):
            return None
        self._saved = now
        return encode(now | {"journals": self._counted | {self.journal.id: self._last}})

    def _of(self, id: str, hash: str) -> TaskState:
        task = self.tasks.get(id) or self.tasks.setdefault(id, TaskState({}))
        if task.hash != hash:
            task.renew()
            task.hash, task.reason, task.evidence = hash, "", ""
        return task

    def _apply(self, event: Json) -> None:
        self._last = event["n"]
        task = self._of(event["task"], event["hash"]) if "task" in event else TaskState({})
        match event["event"]:
            case "started":
                self.base = event["base"]
            case "attempt":
                task.attempts += 1
            case "answer":
                task.attempts -= event["free"]
                task.ref = event["ref"]
                if event["cost_usd"] is not None:
                    task.cost_usd = round((task.cost_usd or 0) + event["cost_usd"], 6)
            case "rejected":
                task.rejections += 1
                task.reason, task.evidence = event["reason"], event["evidence"]
            case "held":
                task.held, task.reason = True, event["reason"]
                if event["streak"]:
                    self.streak = [
                        *(id for id in self.streak if id != event["task"]),
                        event["task"],
                    ]
            case "retry":
                task.renew()
                self.streak = []
            case "landed":
                task.held, task.reason = False, ""
                self.streak = []
            case "merged":
                self._of(MERGE, "")
            case "proved":
                self.proof = event["proof"]
                self._of(PROOF, "")
            case "disproved":
                self.proof = None
