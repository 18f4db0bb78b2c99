"""The one function that decides whether a tree may land for a task. Ticks and audits ask it."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ..globs import matches
from ..places.bench import Bench
from ..places.workspace import SetupFailed
from ..store.objects import Change
from ..store.plan import MERGE, PROOF, Check
from ..text import fenced, some
from .case import Case
from .census import vanished_tests
from .checks import Result, Trial, is_gone
from .standing import (
    ANY_CHECK,
    Standing,
    affected,
    is_known,
    live_checks,
    reds,
    standing_of,
    still_red,
)


class Finding(NamedTuple):
    summary: str
    output: str = ""


class Verdict(NamedTuple):
    findings: list[Finding]
    own: list[Result] = []  # noqa: RUF012
    regression: list[Result] = []  # noqa: RUF012
    standing: Standing = Standing()  # The regression set on the candidate, if it may land.

    @property
    def reason(self) -> str:
        return some((finding.summary for finding in self.findings), 3)

    @property
    def evidence(self) -> str:
        """What a repair is told."""
        parts = [f"- {finding.summary}" for finding in self.findings[:20]]
        with_output = [finding for finding in self.findings if finding.output.strip()]
        parts += [
            f"\n{found.summary}:\n{fenced(found.output[-4000:])}" for found in with_output[:3]
        ]
        return "\n".join(parts)


def judge(bench: Bench, case: Case, tree: str, logs: Path) -> Verdict:
    """Guards, then the task's own checks, then the regression set, all on `tree`.

    `tree` must already have the task's given files laid over it.
    """
    changes = bench.objects.diff(case.start, tree)
    if violations := list(case.guards.violations(case.task, case.done, changes)):
        return Verdict([Finding(str(violation)) for violation in violations])
    if not changes and case.task.kind == "refactor":
        return Verdict([Finding("a refactor must change something")])
    if case.task.id == PROOF:
        bench.verify.discard()
    try:
        return _verify(bench, case, tree, changes, logs)
    except SetupFailed as failure:
        if case.task.kind != "bootstrap" and case.task.id != MERGE:
            bench.verify.prepare(
                case.parent, case.plan
            )  # If this fails too, the task is not at fault.
        return Verdict([Finding("setup fails after this change", failure.cause)])


def _verify(bench: Bench, case: Case, tree: str, changes: list[Change], logs: Path) -> Verdict:
    trial = Trial(bench, case.plan, tree, logs / "check")
    own = trial.run(case.task.checks)
    if findings := [failure("check", result) for result in own if not result.passed]:
        return Verdict(findings, own)

    live = live_checks(bench.objects, case.plan, case.done, tree, case.task)
    due = live if case.task.id == PROOF else affected(live, bench.objects.diff(case.parent, tree))
    apart = {check.name for check in due} if ANY_CHECK in case.standing.red_checks else ()
    regression = trial.run(due, alone=apart or case.standing.red_checks)
    findings = _regressions(case, regression, "regression check")
    if not findings and changes and case.task.id != MERGE:
        ran = [*own, *regression]
        if gone := vanished_tests(bench, case, due, ran, changes, logs / "census"):
            findings = [Finding(f"tests that passed before no longer run: {some(gone)}")]
    if not findings:
        findings = _with_old_tests(bench, case, tree, changes, due, logs / "old-tests")

    now = standing_of([*own, *regression])
    red = now.red | still_red(case.standing.red, live, due)
    return Verdict(findings, own, regression, now._replace(red=red))


def failure(label: str, result: Result) -> Finding:
    return Finding(f"{label} {result.summary}", result.output)


def _regressions(case: Case, results: list[Result], label: str) -> list[Finding]:
    findings = []
    for result in results:
        new = {red.test for red in reds([result]) if not is_known(red, case.standing.red)}
        if new and result.report and new < result.report.failed:
            others = len(result.report.failed - new)
            result = result._replace(why=f"failed: {some(sorted(new))}; {others} more already did")
        findings += [failure(label, result)] * bool(new)
    return findings


def _with_old_tests(
    bench: Bench, case: Case, tree: str, changes: list[Change], due: list[Check], logs: Path
) -> list[Finding]:
    """Run the new code against the tests as they were, so that no edit to them can rescue it."""
    task = case.task
    named = " ".join(check.target for check in task.checks)
    old = {
        path: was
        for path, was, _ in changes
        if case.guards.is_test(task, path)
        and not matches(task.revises, path)
        and (was or path not in named)  # A new file that the task's checks ask for is the work.
    }
    if not old or task.kind == "bootstrap":
        return []
    restored = bench.objects.edit(tree, old)
    own = [check for check in task.checks if _predates(bench, case, check, old)]
    commands = [
        c for c in due if case.plan.command_of(c) and not is_gone(bench.objects, c, restored)
    ]
    trial = Trial(bench, case.plan, restored, logs)
    label = "with the test files as they were before this change, check"
    findings = [failure(label, result) for result in trial.run(own) if not result.passed]
    return findings + _regressions(case, trial.run(commands, case.standing.red_checks), label)


def _predates(bench: Bench, case: Case, check: Check, old: Mapping[str, object]) -> bool:
    """Whether one of the task's own checks can be run on the old test files."""
    if check.kind == "run":
        return any(old.values())
    if check.kind != "test" or bench.objects.find(case.start, check.path) is None:
        return False
    test_name = check.target.partition("::")[2].rpartition("::")[2].partition("[")[0]
    return test_name.encode() in (bench.objects.file(case.start, check.path) or b"")
