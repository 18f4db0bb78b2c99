"""What is already red on a tree, so that a change is blamed only for what it breaks."""

from collections.abc import Container, Iterable, Mapping
from typing import NamedTuple

from ..globs import matches
from ..places.workspace import SetupFailed
from ..store.objects import Change, Objects
from ..store.plan import Check, Plan, Task
from ..store.state import Red
from .checks import Result, Trial, is_gone

ANY_CHECK = "*"  # In a `Red`: this test may fail under whichever check runs it.


class Standing(NamedTuple):
    """How the regression set does on one tree."""

    red: frozenset[Red] = frozenset()
    # The tests that passed, for each set of checks that shared a call of the runner.
    passed: Mapping[frozenset[str], frozenset[str]] = {}

    @property
    def red_checks(self) -> set[str]:
        return {red.check for red in self.red}


def reds(results: Iterable[Result]) -> frozenset[Red]:
    found: set[Red] = set()
    for result in results:
        if not result.passed:
            named = result.outcome == "fail" and result.report and result.report.failed
            found.update(Red(c.name, test) for c in result.checks for test in named or [""])
    return frozenset(found)


def standing_of(results: list[Result]) -> Standing:
    passed = {
        frozenset(check.name for check in result.checks): result.report.passed
        for result in results
        if result.report
    }
    return Standing(reds(results), passed)


def is_known(red: Red, baseline: Container[Red]) -> bool:
    named_test = red.test and Red(ANY_CHECK, red.test) in baseline
    return bool(red in baseline or Red(red.check) in baseline or named_test)


def survey(trial: Trial, checks: list[Check], bootstrapping: bool = False) -> list[Result]:
    """Run checks so that each failure is put down to one of them."""
    try:
        merged = trial.run(checks)
    except SetupFailed as failure:
        if not bootstrapping:  # Until a bootstrap task lands, there may be nothing to set up.
            raise
        return [Result([check], "missing", "setup fails", failure.cause) for check in checks]
    results = []
    for result in merged:
        if result.outcome == "fail" and len(result.checks) > 1:
            apart = trial.run(result.checks, alone={check.name for check in result.checks})
            # Tests that fail only together stay a failure of them all.
            results += [result] if all(one.passed for one in apart) else apart
        else:
            results.append(result)
    return results


def live_checks(
    objects: Objects, plan: Plan, done: Container[str], tree: str, landing: Task | None = None
) -> list[Check]:
    """The regression set on `tree`.

    A done task's `test` check retires with its file, which only a task that revises the file, or
    the base branch, can remove.
    """
    checks = plan.regression_set(done, landing)
    of_tasks = checks[len(plan.regression) :]
    return [*plan.regression, *(c for c in of_tasks if not is_gone(objects, c, tree))]


def affected(checks: list[Check], changes: list[Change]) -> list[Check]:
    """The checks to run: those with no `inputs`, and those whose inputs changed."""
    return [
        check
        for check in checks
        if check.inputs is None or any(matches(check.inputs, change.path) for change in changes)
    ]


def still_red(before: Iterable[Red], live: list[Check], ran: list[Check]) -> set[Red]:
    """What was red, in the live checks that were not run again."""
    skipped = {check.name for check in live} - {check.name for check in ran}
    return {red for red in before if red.check in skipped}
