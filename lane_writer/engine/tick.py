"""One tick: red first, implement, verify, repair, land."""

import time
from pathlib import Path

from .attempts import attempt
from .gate.case import Case
from .gate.checks import Result
from .gate.judge import Finding, Verdict, failure, judge
from .gate.red_first import red_first
from .gate.standing import Standing
from .places.bench import Bench
from .places.workspace import SetupFailed
from .store.formats import Json, encode
from .store.plan import MERGE, PROOF
from .text import one_line


class Tick:
    def __init__(self, bench: Bench, case: Case) -> None:
        self._bench, self._case = bench, case
        self._lane, self._task = bench.lane, case.task
        self._state = bench.lane.state.of(case.task)
        self._started = time.monotonic()
        self._before: list[Result] = []

    def run(self) -> Standing | None:
        """Work the task. If it lands, return how the regression set now stands."""
        bench, case, task = self._bench, self._case, self._task
        bench.say(f"{task.id}: {one_line(task.title, 100)}")
        if task.id not in (MERGE, PROOF):  # These exist because something is already red.
            logs = bench.logs(task.id)
            finding, self._before, why = red_first(bench, case, logs)
            if finding == "proves nothing":
                self._hold(why)
                return None
            if finding == "already met":
                bench.say(f"{task.id}: earlier work already meets its checks")
                verdict = judge(bench, case, case.start, logs)
                if not verdict.findings:
                    return self._land(case.start, verdict, "")
                self._state.evidence = verdict.evidence
        if task.kind == "manual":
            base = self._lane.state.base
            self._hold(
                f"it is a person's task: commit the work on {base}, then retry", streak=False
            )
            return None
        return self._implement()

    def _implement(self) -> Standing | None:
        bench, case, task = self._bench, self._case, self._task
        limits = case.plan.limits
        self._prepare(case.start)
        while True:
            made = attempt(bench, case, self._state.evidence)
            if made.blocked:
                self._hold(f"the implementer is blocked: {made.blocked}")
                return None
            if made.tree is None:
                tree = case.start
                verdict = Verdict([Finding("git could not read the workspace", made.notes)])
            else:
                tree = bench.objects.edit(made.tree, self._lane.given(task, case.source))
                verdict = self._judge(tree, made.logs, undone=tree != made.tree)
            if not verdict.findings:
                return self._land(tree, verdict, made.notes)
            if missing := self._not_its_fault(verdict):
                self._lane.state.record("answer", task, ref=made.ref, free=True, cost_usd=None)
                self._hold(f"check {missing.summary}")
                return None

            reason = one_line(verdict.reason, 1000)
            self._lane.state.record("rejected", task, reason=reason, evidence=verdict.evidence)
            bench.say(f"{task.id}: rejected: {reason}")
            # Counting rejections, not ticks, keeps the limit whole across stops and restarts.
            failures, repairs = divmod(self._state.rejections, 1 + limits.repairs)
            if failures >= limits.failures:
                self._hold(reason)
                return None
            if not repairs:
                bench.say(f"{task.id}: queued for a repair in a fresh workspace")
                return None
            if made.tree is None:
                self._prepare(case.start)
            elif tree != made.tree:
                bench.implement.restore(tree)

    def _prepare(self, tree: str) -> None:
        try:
            self._bench.implement.prepare(tree, self._case.plan)
        except SetupFailed:
            # Setup may need the files that a bootstrap will create, or choke on conflict markers.
            if self._task.kind != "bootstrap" and self._task.id != MERGE:
                raise

    def _judge(self, tree: str, logs: Path, undone: bool) -> Verdict:
        failing = [result for result in self._before if result.outcome == "fail"]
        if tree == self._case.start and failing:
            # Running them again could only let a flaky check pass for no work.
            findings = [Finding("nothing was changed"), *(failure("check", r) for r in failing)]
            verdict = Verdict(findings)
        else:
            verdict = judge(self._bench, self._case, tree, logs)
        if undone and verdict.findings:
            verdict.findings.insert(0, Finding("edits to the task's given files were undone"))
        return verdict

    def _not_its_fault(self, verdict: Verdict) -> Result | None:
        """A check that lacked its program before the work, and still does."""
        before = {result.name for result in self._before if result.outcome == "missing"}
        still = (r for r in verdict.own if r.outcome == "missing" and r.name in before)
        return None if self._task.kind == "bootstrap" else next(still, None)

    def _hold(self, reason: str, streak: bool = True) -> None:
        self._lane.state.record("held", self._task, reason=reason, streak=streak)
        self._bench.say(f"{self._task.id}: held: {reason}")

    def _land(self, tree: str, verdict: Verdict, notes: str) -> Standing:
        lane, task = self._lane, self._task
        assert lane.head
        receipt = self._receipt(tree, verdict, notes)
        name = receipt_name(task.id, lane.head)
        state = {f"receipts/{name}.json": encode(receipt)}
        message = f"{one_line(task.title, 200)}\n\nLane: {lane.name}\nLane-Task: {task.id}"
        merging = self._case.source if task.id == MERGE else None
        commit = lane.commit(tree, state, verdict.standing.red, message, merging)
        lane.advance(commit, "merged" if merging else "landed", task)
        lane.receipts[name] = receipt
        self._bench.say(f"{task.id}: landed as {commit[:10]}")
        return verdict.standing

    def _receipt(self, tree: str, verdict: Verdict, notes: str) -> Json:
        mission_wide = {check.name for check in self._case.plan.regression}
        return {
            "task": self._task.id,
            "hash": self._task.hash,
            "parent": self._lane.head,
            "tree": tree,
            "verdict": "pass",
            "before": [result.record() for result in self._before],
            "after": [result.record() for result in verdict.own],
            # Earlier tasks' checks are only counted, so that receipts do not grow with the lane.
            "regression": [
                result._replace(checks=named).record()
                for result in verdict.regression
                if (named := [check for check in result.checks if check.name in mission_wide])
            ],
            "regression_checks_run": sum(len(result.checks) for result in verdict.regression),
            "sandbox": "none",
            "notes": notes,
            "attempts": self._state.attempts,
            "cost_usd": self._state.cost_usd,
            "seconds": round(time.monotonic() - self._started, 3),
        }


def receipt_name(task: str, parent: str) -> str:
    """The engine's own tasks can come up many times, and each keeps its receipt."""
    return f"{task}-{parent[:12]}" if task in (MERGE, PROOF) else task
