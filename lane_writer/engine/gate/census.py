"""The test census. A runner's exit code says that nothing failed, and not that everything ran."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..globs import matches
from ..places.bench import Bench
from ..store.objects import Change
from ..store.plan import Check
from .case import Case
from .checks import Trial
from .guards import judges
from .hidden import defined_titles
from .junit import is_a_file, without_values
from .results import Result
from .runner import folder_of


def missing_tests(
    bench: Bench, case: Case, tree: str, due: list[Check], ran: Sequence[Result], logs: Path
) -> list[str]:
    """The tests that should have passed in `ran`, which were skipped or never came up."""
    if not any(result.report for result in ran):
        return []
    passed = _ids(ran, "passed") | _ids(ran, "failed")
    changes = bench.objects.diff(case.start, tree)
    missing = _vanished(bench, case, changes, due, passed, logs) | _dodged(bench, case, ran, passed)
    return sorted({without_values(id) for id in missing} if case.hidden else missing)


def _vanished(
    bench: Bench, case: Case, changes: list[Change], due: list[Check], now: set[str], logs: Path
) -> set[str]:
    """Every test that passed on the parent must still be there."""
    plan, task, standing = case.plan, case.task, case.standing
    on_parent = case.on_parent(bench, logs)
    # A check that is red as a whole gave no report, so nothing of it is known to have passed.
    tests = {c.name: c for c in due if c.kind == "test" and c.name not in standing.red.checks}
    counted = [names for names in standing.passed if names <= tests.keys()]
    expected = {test for names in counted for test in standing.passed[names]}
    uncounted = (tests[name] for name in sorted(tests.keys() - frozenset().union(*counted)))
    expected |= _ids(on_parent.run(uncounted, standing.alone(plan)), "passed")
    on_start = {id for id in _ids(case.before, "passed") if not is_a_file(id)}
    if not (expected | on_start) - now:
        return set()

    # The mission lets this task rewrite some files. Only the runner knows which tests they held.
    start = case.trial(bench, case.start, logs.with_name("census-start"))
    laid = [change for change in bench.objects.diff(on_parent.tree, start.tree) if change.old]
    revised = [change for change in changes if matches(task.revises, change.path)]
    vanished = _unless_rewritten(case, expected - now, laid + revised, on_parent)
    vanished |= _unless_rewritten(case, on_start - now, revised, start)
    if vanished:  # An id that differs from run to run was never there to lose.
        again = start.again().run(task.checks) if on_start & vanished else []
        again += on_parent.again().run(tests.values(), standing.alone(plan))
        vanished &= _ids(again, "passed")
    return vanished


def _unless_rewritten(case: Case, gone: set[str], changes: list[Change], trial: Trial) -> set[str]:
    plan = case.plan
    rewritten = [change.path for change in changes if change.old and judges(plan, change.path)]
    if not gone or not all(matches(plan.guards["test_modules"], path) for path in rewritten):
        return set()  # A helper, a fixture or the runner's settings can reach any test.
    folders = ((path, folder_of(plan, path)) for path in rewritten)
    checks = (Check("test", path, folder=folder) for path, folder in folders if folder is not None)
    results = trial.run(checks)
    gone = gone - _ids(results, "passed")
    if all(result.passed for result in results):
        return gone
    # A runner that takes no single files, such as Go's, cannot say which tests were in them.
    return gone - _defined_in(trial, rewritten, gone)


def _defined_in(trial: Trial, paths: list[str], ids: set[str]) -> set[str]:
    words = {word for path in paths for word in re.findall(r"\w+", trial.text_of(path))}
    return {id for id in ids if re.split(r"\W", id.rpartition("::")[2])[0] in words}


def _dodged(bench: Bench, case: Case, ran: Sequence[Result], now: set[str]) -> set[str]:
    """The task's own tests must pass, which is more than to stop failing."""
    task = case.task
    own = [result for result in ran if result.checks[0] in task.checks and result.report]
    files = {
        *case.given,
        *task.hidden,
        *(check.path for check in task.checks if check.kind == "test"),
    }
    if any(matches(task.revises, path) and path not in case.given for path in files):
        return set()
    failed = {id for id in _ids(case.before, "failed") if not is_a_file(id)}
    dodged = failed & _ids(own, "skipped")
    reached = set(map(without_values, now | _ids(own, "skipped")))
    dodged |= {id for id in failed if without_values(id) not in reached}

    # Before the work its files may not even have loaded, so go by what they say as well.
    start = case.trial(bench, case.start, Path())
    sources = {path: start.text_of(path) for path in files if judges(case.plan, path)}
    named_files = [r for r in own if all(sources.get(check.path) for check in r.checks)]
    if not any(
        re.search(r"(?i)skip|xfail|todo|\bx(it|test)\b|ignore", s) for s in sources.values()
    ):
        dodged |= _ids(named_files, "skipped") - _ids(case.before, "skipped")
    for check in (check for result in named_files for check in result.checks):
        if any(id.endswith(check.path.rpartition("/")[2]) for id in _ids(own, "passed")):
            # Node reports a file that exits 0 before its tests have run as one test that passed.
            dodged.update(f"{check.path}::{title}" for title in defined_titles(sources[check.path]))
    return dodged


def _ids(results: Iterable[Result], outcome: str) -> set[str]:
    return {id for result in results if result.report for id in getattr(result.report, outcome)}
