"""Where a run starts from: the lane's head with the base merged in, and what is red there."""

from collections.abc import Iterable
from typing import NamedTuple

from .errors import LaneError
from .gate.checks import Result, Trial
from .gate.standing import (
    ANY_CHECK,
    Standing,
    affected,
    is_known,
    live_checks,
    reds,
    standing_of,
    still_red,
    survey,
)
from .merge import Merge, merge_base_branch
from .places.bench import Bench
from .store.lane import done_under
from .store.plan import Check, Plan, Task
from .store.state import Red
from .text import some


class Opening(NamedTuple):
    code: str
    standing: Standing
    merge: Merge | None  # None when the lane already has all of the base.
    merge_needs_work: bool
    broken_by_merge: list[Result]
    problems: list[LaneError]


def assess(bench: Bench, plan: Plan, base: str | None) -> Opening:
    """Run the regression set on what the run would start from. Nothing is changed."""
    lane = bench.lane
    done = done_under(plan, lane.receipts)
    merge = None
    if lane.tip and base and lane.git.merge_base(lane.tip, base) != base:
        merge = merge_base_branch(lane, lane.tip, base)
    code = merge.code if merge else lane.code
    live = live_checks(bench.objects, plan, done, code)
    earlier = lane.plan_at(lane.tip) if lane.tip else None
    new_checks = {c.name for c in plan.regression if not earlier or c not in earlier.regression}
    due = live
    if lane.tip:
        changed = {c.name for c in affected(live, bench.objects.diff(lane.code, code))}
        due = [check for check in live if check.name in changed or check.name in new_checks]

    stored = lane.baseline_at(lane.head)
    pending = [task for task in plan.tasks.values() if task.id not in done]
    bootstrapping = any(task.kind == "bootstrap" for task in pending)
    conflicted = bool(merge and merge.conflicts)
    results = [] if conflicted else _survey(bench, plan, due, code, "start", bootstrapping)
    standing = standing_of(results)
    by_name = {check.name: check for check in live}
    ran = {c.name for result in results if result.outcome == "fail" for c in result.checks}
    unexpected = {
        red
        for red in standing.red
        if not is_known(red, stored)
        and not (red.test and red.check in new_checks)
        and not (bootstrapping and red.check in {check.name for check in plan.regression})
        and not (
            red.check in ran and any(_owns(bench, t, by_name[red.check], code) for t in pending)
        )
    }

    by_merge: set[Red] = set()
    by_base: set[Red] = set()
    if merge and base and (unexpected or conflicted):
        by_base = broken_by_base(bench, plan, base, merge.fork)
        unexpected = {red for red in unexpected if not (red.test and is_known(red, by_base))}
        suspects = [by_name[name] for name in sorted({red.check for red in unexpected})]
        by_merge = unexpected - by_base - reds(_survey(bench, plan, suspects, lane.code, "head"))
        unexpected -= by_merge
    red = (standing.red - by_merge) | still_red(stored, live, [] if conflicted else due)
    if conflicted:
        red |= {entry for entry in by_base if entry.test}
    return Opening(
        code=code,
        standing=standing._replace(red=red),
        merge=merge,
        merge_needs_work=conflicted or bool(by_merge),
        broken_by_merge=_holding(results, by_merge),
        problems=[_problem(plan, result) for result in _holding(results, unexpected)],
    )


def broken_by_base(bench: Bench, plan: Plan, base: str, fork: str) -> set[Red]:
    """What is red on the base alone, and was not when the lane last had all of it."""
    lane = bench.lane
    code = lane.code_of(base)
    checks = live_checks(bench.objects, plan, done_under(plan, lane.receipts_at(base)), code)
    on_base = reds(_survey(bench, plan, checks, code, "base"))
    suspects = [check for check in checks if check.name in {red.check for red in on_base}]
    broken = on_base - reds(_survey(bench, plan, suspects, lane.code_of(fork), "fork"))
    return {Red(ANY_CHECK, red.test) if red.test else red for red in broken}


def _survey(
    bench: Bench, plan: Plan, checks: list[Check], tree: str, name: str, bootstrapping: bool = False
) -> list[Result]:
    return survey(Trial(bench, plan, tree, bench.logs("_preflight", name)), checks, bootstrapping)


def _owns(bench: Bench, task: Task, red: Check, code: str) -> bool:
    """Whether making a red check pass is, at least in part, this task's job."""
    retiring = (check for id in task.supersedes for check in bench.lane.plan.tasks[id].checks)
    if any(check.name == red.name for check in (*task.checks, *retiring)):
        return True
    if red.kind != "test":
        return False
    tests = [check.path for check in task.checks if check.kind == "test"]
    if bench.objects.find(code, red.path):
        tests = [path for path in tests if bench.objects.find(code, path)]
    else:  # The tests are not there yet, and this task brings the first.
        tests += task.given
    return any(f"{path}/".startswith(f"{red.path}/".lstrip("/")) for path in tests)


def _holding(results: list[Result], red: Iterable[Red]) -> list[Result]:
    names = {entry.check for entry in red}
    return [result for result in results if any(check.name in names for check in result.checks)]


def _problem(plan: Plan, result: Result) -> LaneError:
    hint = "fix it on the base branch, or give a task this same check, so that the task owns it"
    if result.outcome == "missing":
        hint = "install it, or have `setup` do so"
    elif result.outcome == "timeout":
        hint = "raise limits.check_seconds in mission.yaml"
    elif result.checks[0].kind == "test" and "{junit}" not in plan.test_command and result.output:
        hint += "; or add {junit} to commands.test, and the failing tests become a baseline"
    names = {check.name for check in result.checks}
    if owners := [t.id for t in plan.tasks.values() if any(c.name in names for c in t.checks)]:
        hint = f"it is a check of {some(owners)}: mend what broke it, or amend mission.yaml"
    lines = "".join(f"\n  | {line}" for line in result.output.strip().splitlines()[-8:])
    return LaneError(f"a regression check is red before any work: {result.summary}{lines}", hint)
