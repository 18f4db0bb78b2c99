"""A run: preflight, merge the base, tick until nothing is left, prove. The only writer of state."""

import contextlib
import signal
from collections.abc import Iterator

from . import status
from .attempts import keep_interrupted
from .errors import Exit, LaneError
from .gate.case import Case, case_for
from .gate.guards import Guards
from .gate.judge import Verdict, failure, judge
from .gate.proof import proof_case
from .globs import matches
from .opening import Opening
from .places.bench import Bench
from .preflight import preflight
from .store.lane import Lane
from .store.plan import MERGE, Task
from .text import count, printable, some
from .tick import Tick


@contextlib.contextmanager
def working(lane: Lane) -> Iterator[Bench]:
    """Hold the lane's lock, and turn Ctrl-C, SIGTERM and a closed terminal into a clean stop."""
    with lane.locked():
        bench = Bench(lane)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # For nohup.
                signal.signal(number, lambda *_: bench.processes.stop())
        try:
            yield bench
        finally:
            bench.processes.close()


def run(bench: Bench, ticks: int | None, base: str | None) -> Exit:
    lane = bench.lane
    if not lane.tip:
        base = base or lane.git.current_branch()
        lane.head = (base and lane.git.branch_tip(base)) or lane.head
    base = base or lane.state.base or lane.git.current_branch()
    base_tip = lane.git.branch_tip(base) if base else None
    opening = preflight(bench, base, base_tip)
    assert base and base_tip
    lane.state.record("started", base=base, commit=base_tip)

    driver, trouble = Driver(bench, ticks), None
    try:
        keep_interrupted(bench)
        driver.work(opening, base, base_tip)
    except LaneError as error:
        trouble = error
    try:
        lane.save_state()
    except LaneError as error:
        trouble = trouble or error
    table = status.rows(lane)
    landed = f"Landed on {lane.branch}: {some(driver.landed, 20) or 'nothing new'}"
    with contextlib.suppress(OSError):
        print(f"\n{landed}\n{status.closing(lane, table, next_step=not trouble)}")
        if trouble:
            print(
                printable(
                    f"Ended early: {trouble.cause}\nNext: {trouble.hint or lane.command('run')}"
                )
            )
    if trouble:
        return Exit.PERSON if trouble.code == Exit.BAD_INPUT else trouble.code
    return status.outlook(lane, table).code


class Driver:
    def __init__(self, bench: Bench, ticks: int | None) -> None:
        self._bench, self._lane, self._plan = bench, bench.lane, bench.lane.plan
        self._guards = Guards(bench.objects, self._plan)
        self._ticks_left = float("inf") if ticks is None else ticks
        self._done = self._lane.done()
        self.landed: list[str] = []

    def work(self, opening: Opening, base: str, base_tip: str) -> None:
        lane = self._lane
        self._standing = opening.standing
        tasks = count(len(self._plan.tasks), "task")
        self._bench.say(f"lane {lane.name}: {len(self._done)} of {tasks} done, on top of {base}")
        if not self._open(opening, base, base_tip):
            return
        while not status.breaker_tripped(lane) and self._ticks_left and (task := self._next_task()):
            assert lane.head
            if self._tick(
                case_for(lane, self._guards, task, self._done, lane.head, self._standing)
            ):
                self._done.add(task.id)
        if len(self._done) == len(self._plan.tasks):
            self._prove()

    def _next_task(self) -> Task | None:
        """The first ready task in the mission's order. Repairs wait behind fresh work."""
        state, calls_per_tick = self._lane.state, 1 + self._plan.limits.repairs
        queued: list[tuple[int, Task]] = []
        for task in self._plan.tasks.values():
            if (
                task.id in self._done
                or state.of(task).held
                or not self._done.issuperset(task.after)
            ):
                continue
            failures = state.of(task).rejections // calls_per_tick
            if not failures:
                return task
            queued.append((failures, task))
        return min(queued, key=lambda entry: entry[0])[1] if queued else None

    def _tick(self, case: Case) -> bool:
        self._bench.processes.raise_if_stopping()
        self._ticks_left -= 1
        self._lane.lock.announce(case.task.id)
        standing = Tick(self._bench, case).run()
        if standing:
            self._standing = standing
            self.landed.append(case.task.id)
        return standing is not None

    def _until_landed(self, case: Case) -> bool:
        """Work a task that all else waits for."""
        while self._ticks_left and not self._lane.state.of(case.task).held:
            if self._tick(case):
                return True
        return False

    def _open(self, opening: Opening, base: str, base_tip: str) -> bool:
        """Create the lane branch, or bring the base into it. False if that is still to be done."""
        lane, merge, red = self._lane, opening.merge, opening.standing.red
        assert lane.head
        self._announce_baseline(opening)
        if merge and opening.merge_needs_work:
            broken = Verdict([failure("once merged, check", r) for r in opening.broken_by_merge])
            why = f"conflicts in {some(merge.conflicts)}" if merge.conflicts else broken.reason
            self._bench.say(f"merging {base} needs work: {why}")
            state = lane.state.of(merge.task)
            state.evidence = state.evidence or broken.evidence
            plan, code = self._plan, lane.code
            case = Case(
                plan,
                self._guards,
                merge.task,
                self._done,
                base_tip,
                code,
                merge.code,
                self._standing,
            )
            return self._until_landed(case)
        if merge:
            message = f"Merge {base} into {lane.branch}"
            commit = lane.commit(merge.code, {}, red, message, merging=base_tip)
            behind = merge.fork == lane.head == lane.git.merge_base(lane.head, base_tip)
            same = lane.tree_of(commit) == lane.tree_of(base_tip)
            lane.advance(base_tip if behind and same else commit, "merged")
            self._bench.say(f"merged {base}")
        elif red != lane.baseline_at(lane.head):
            message = f"Record what is already failing in lane {lane.name}"
            lane.advance(lane.commit(lane.code, {}, red, message), "opened")
        elif not lane.git.resolve(lane.ref):
            lane.advance(lane.head, "opened")
        if (waiting := lane.state.tasks.get(MERGE)) and waiting.hash:  # A person did the merge.
            lane.state.record("merged", commit=lane.head)
        return True

    def _announce_baseline(self, opening: Opening) -> None:
        lane, say = self._lane, self._bench.say
        if added := sorted(
            {str(red) for red in opening.standing.red - lane.baseline_at(lane.head)}
        ):
            say(f"already failing, and now in the baseline: {some(added, 20)}")
        changes = self._bench.objects.diff(lane.code, opening.code)
        tests = self._plan.guards["test_modules"]
        if removed := [path for path, _, new in changes if not new and matches(tests, path)]:
            say(f"the base removed or renamed these tests, so they retire: {some(removed, 20)}")

    def _prove(self) -> None:
        lane = self._lane
        # A proof that arrived from another clone is a claim, until it has been run here.
        own_proofs = (event["proof"] for event in lane.journal.events if event["event"] == "proved")
        if status.is_proved(lane) and lane.state.proof in own_proofs:
            return
        repair = self._failed_proof()
        if repair and self._until_landed(repair) and self._failed_proof():
            reason = "the proof is flaky: it passed for the repair, and then failed"
            lane.state.record("held", repair.task, reason=reason, streak=False)

    def _failed_proof(self) -> Case | None:
        """Run the proof. If it fails, return the case of its repair."""
        bench, lane = self._bench, self._lane
        assert lane.head
        case = proof_case(lane, self._guards, lane.head, self._standing)
        bench.say("final proof: every check, in a fresh workspace")
        verdict = judge(bench, case, lane.code, bench.logs(case.task.id))
        results = [*verdict.own, *verdict.regression]
        if not verdict.findings:
            checks = sum(len(result.checks) for result in results)
            proof = {"plan": self._plan.digest, "tree": lane.code, "checks": checks}
            lane.state.record("proved", proof=proof)
            lane.save_state(verdict.standing.red)
            return None
        lane.state.record("disproved")
        bench.say(f"final proof failed: {verdict.reason}")
        if missing := next((result for result in results if result.outcome == "missing"), None):
            raise LaneError(f"the proof cannot run: {missing.summary}", "install it, and run again")
        lane.state.of(case.task).evidence = verdict.evidence
        return case
