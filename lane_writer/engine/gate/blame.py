"""Whether a failed regression check is the change's fault. One failure does not show that."""

from typing import Literal, NamedTuple

from ..store.baseline import Red
from ..text import some
from .checks import Trial
from .junit import without_values
from .results import Result


class Blame(NamedTuple):
    on: Literal["the change", "chance", "the parent"]
    result: Result  # The run to go by.
    flaky: list[str]


def blame(failed: Result, known: Red, candidate: Trial, parent: Trial | None) -> Blame:
    """Run a failed check again on the candidate, and on the parent if there is one to compare."""
    first = failed.newly_red(known)

    def fails(trial: Trial) -> tuple[bool, Result]:
        """Whether anything that failed the first time fails in a new run."""
        results = trial.again().run(failed.checks)
        for result in results:
            red = result.newly_red(known)
            if red and (red.checks or first.checks or red.tests & first.tests):
                return True, result
        return False, results[-1]

    again, second = fails(candidate)
    on_parent = parent is not None and fails(parent)[0]
    if again and not on_parent:
        return Blame("the change", _only_new(failed, first), [])
    if again or not on_parent:
        # Either both trees fail, or only the candidate ever has. One more run tells more.
        last, third = fails(candidate)
        if again and last:
            return Blame("the parent", failed, [])
        if last and not (parent is not None and fails(parent)[0]):
            unsteady = _only_new(failed, first)
            return Blame("the change", unsteady._replace(why=f"in 2 runs of 3: {unsteady.why}"), [])
        second = third if again else second
    # Tests that failed only in the later run have passed once too.
    report = second.report and second.report._replace(failed=second.report.failed & known.tests)
    outcome: Literal["fail", "flaky"] = "fail" if report and report.failed else "flaky"
    settled = second._replace(checks=failed.checks, outcome=outcome, report=report)
    return Blame("chance", settled, sorted({*map(without_values, first.tests), *first.checks}))


def _only_new(result: Result, new: Red) -> Result:
    """Keep a repair's attention off the tests that were failing already."""
    if result.sealed or not result.report or not new.tests < result.report.failed or not new.tests:
        return result
    others = len(result.report.failed - new.tests)
    return result._replace(why=f"failed: {some(sorted(new.tests))}; {others} more already did")
