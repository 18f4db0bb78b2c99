"""The test census: every test that passed on the parent must still be there, and pass."""

from collections.abc import Iterable
from pathlib import Path

from ..globs import matches
from ..places.bench import Bench
from ..store.objects import Change
from ..store.plan import Check
from .case import Case
from .checks import Result, Trial


def vanished_tests(
    bench: Bench, case: Case, due: list[Check], ran: list[Result], changes: list[Change], logs: Path
) -> list[str]:
    """Tests of the `due` checks that passed on the parent, and did not pass in `ran`."""
    if "{junit}" not in case.plan.test_command:
        return []
    on_parent = Trial(bench, case.plan, case.parent, logs)
    tests = {check.name: check for check in due if check.kind == "test"}
    for red in case.standing.red:
        if not red.test:  # It gave no report on the parent, so nothing is known to have passed.
            tests.pop(red.check, None)
    expected: set[str] = set()
    uncounted = dict(tests)
    for names, passed in case.standing.passed.items():
        if names <= tests.keys():
            expected |= passed
            for name in names:
                uncounted.pop(name, None)
    expected |= _passed(on_parent.run(uncounted.values(), case.standing.red_checks))
    vanished = expected - _passed(ran)
    if not vanished:
        return []

    # The mission lets this task rewrite some files. Only the runner knows which tests they held.
    given = bench.objects.diff(case.parent, case.start)
    revised = [change for change in changes if matches(case.task.revises, change.path)]
    rewritten = [c.path for c in given + revised if c.old and case.guards.judges(case.task, c.path)]
    if not all(matches(case.plan.guards["test_modules"], path) for path in rewritten):
        return []  # A helper, a fixture or the runner's settings can reach any test.
    return sorted(vanished - _passed(on_parent.run(Check("test", path) for path in rewritten)))


def _passed(results: Iterable[Result]) -> set[str]:
    return {test for result in results if result.report for test in result.report.passed}
