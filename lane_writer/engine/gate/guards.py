"""Drift guards: what a change may touch, whatever its checks say."""

import posixpath
from collections.abc import Container, Iterator
from typing import NamedTuple

from ..globs import matches
from ..store.lane import LANES
from ..store.objects import Change, Objects
from ..store.plan import Plan, Task
from .additions import weakening
from .manifests import changed_sections


class Violation(NamedTuple):
    path: str
    rule: str

    def __str__(self) -> str:
        return f"{self.path} {self.rule}"


class Guards:
    """The rules of one plan."""

    def __init__(self, objects: Objects, plan: Plan) -> None:
        self._objects, self.plan, self._data = objects, plan, plan.guards
        self._scripts = set(plan.guards["scripts"])
        checks = [
            *plan.regression,
            *plan.accept,
            *(c for t in plan.tasks.values() for c in t.checks),
        ]
        self._named_tests = {check.path for check in checks if check.kind == "test"}
        self._givers: dict[str, list[str]] = {}
        for task in plan.tasks.values():
            for path in task.given:
                self._givers.setdefault(path, []).append(task.id)

    def violations(
        self, task: Task, done: Container[str], changes: list[Change]
    ) -> Iterator[Violation]:
        """`changes` are the agent's: the task's own given files are already set aside."""
        for change in changes:
            if rule := self._broken_rule(task, done, change):
                yield Violation(change.path, rule)

    def is_test(self, task: Task, path: str) -> bool:
        named = path in self._named_tests and not _in_own_scope(task, path)
        return named or matches(self._data["tests"], path)

    def judges(self, task: Task, path: str) -> bool:
        """Whether a file has a say in which tests run."""
        settings = posixpath.basename(path) in self._data["manifests"]
        return settings or self.is_test(task, path) or matches(self._data["configuration"], path)

    def may_create(self, task: Task, script: str) -> bool:
        return script in task.given or not self._broken_rule(task, (), Change(script, None, None))

    def _broken_rule(self, task: Task, done: Container[str], change: Change) -> str | None:
        path = change.path
        if path.partition("/")[0].lower() == LANES:
            return f"is under {LANES}/, which no task may change"
        if matches(task.revises, path):
            return None
        if protection := self._protection(task, done, change):
            return f"is protected: {protection}"
        if task.scope is not None and not matches(task.scope, path):
            return "is outside the task's scope"
        return None

    def _protection(self, task: Task, done: Container[str], change: Change) -> str | None:
        path = change.path
        if matches(self.plan.protect, path):
            return "the mission says so"
        if matches(self._data["instructions"], path):
            return "it instructs agents"
        creates_judge = task.kind == "bootstrap"
        if not (creates_judge and change.old is None):
            if matches(self._data["configuration"], path):
                return "it configures the tests or CI"
            if path in self._scripts and not _in_own_scope(task, path):
                return "a check or an agent command executes it"
        if sections := self._data["manifests"].get(posixpath.basename(path)):
            old, new = (self._objects.data(e.oid) if e and e.is_file else b"" for e in change[1:])
            for section, existed in changed_sections(path, old, new, sections):
                if existed or not creates_judge:
                    return f"{section} there configures the tests"
        if change.old is None:
            return None
        if self.is_test(task, path):
            return self._test_edit(change)
        if any(giver in done for giver in self._givers.get(path, ())):
            return "an earlier task was given it"
        return None

    def _test_edit(self, change: Change) -> str | None:
        path, old, new = change
        assert old
        if new is None:
            return "it is an existing test, and was removed"
        if old.mode != new.mode or not old.is_file or not matches(self._data["code"], path):
            return "it belongs to the existing tests"
        how = weakening(self._objects.data(old.oid), self._objects.data(new.oid))
        return how and f"it is an existing test, and may only be added to ({how})"


def _in_own_scope(task: Task, path: str) -> bool:
    return task.scope is not None and matches(task.scope, path)
