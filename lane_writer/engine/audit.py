"""Re-deriving what the lane branch claims, from git and the checks alone."""

from .errors import Exit, LaneError
from .gate.case import Case, case_for
from .gate.checks import Trial
from .gate.guards import Guards
from .gate.judge import Verdict, judge
from .gate.proof import proof_case
from .gate.red_first import red_first
from .gate.standing import Standing, live_checks, standing_of, survey
from .merge import merge_base_branch
from .opening import broken_by_base
from .places.bench import Bench
from .store.lane import LANES, done_under
from .store.objects import Commit
from .store.plan import MERGE, PROOF, Plan
from .text import count, some
from .tick import receipt_name


class Unsound(Exception):
    """A commit's claim does not hold."""


def audit_unrecorded(bench: Bench, base: str) -> None:
    """Audit the lane commits that this clone did not make, so a restart launders nothing."""
    lane = bench.lane
    commits = _lane_commits(bench, base, stop_at=lane.journal.own_commits())
    if commits:
        bench.say(f"auditing {count(len(commits), 'commit')} that this clone did not make")
    auditor = Auditor(bench, base)
    for commit in commits:
        try:
            auditor.check(commit)
        except Unsound as error:
            cause = f"{lane.branch} was tampered with: commit {commit.oid[:10]} {error}"
            lane.state.record("tampered", commit=lane.tip, reason=cause)
            undo = f"git branch -f {lane.branch} {commit.oid[:10]}^"
            hint = f"put any work worth keeping on the base branch, then undo it: `{undo}`"
            raise LaneError(cause, hint, Exit.PERSON) from None
        lane.state.record("audited", commit=commit.oid)


def audit(bench: Bench) -> Exit:
    """Check every claim of the lane, whoever made it. Writes nothing."""
    lane = bench.lane
    base = lane.git.branch_tip(lane.state.base) if lane.state.base else None
    if not lane.head or not (lane.tip or lane.receipts):
        bench.say("no work has begun, so there is nothing to audit")
        return Exit.OK
    if base is None and lane.tip:
        base = lane.git.resolve("HEAD")
    commits = _lane_commits(bench, base, stop_at=lane.journal.commits("started"))
    auditor = Auditor(bench, base or lane.head)
    failures = []
    for commit in [*_shipped(bench, commits), *commits]:
        try:
            auditor.check(commit)
        except Unsound as error:
            failures.append(f"commit {commit.oid[:10]} {error}")
    failures += auditor.check_head()
    for failure in failures:
        bench.say(f"FAILED: {failure}")
    if not failures:
        bench.say(f"every claim holds: {count(len(lane.receipts), 'receipt')} on {lane.branch}")
    return Exit.UNSOUND if failures else Exit.OK


def _lane_commits(bench: Bench, base: str | None, stop_at: set[str]) -> list[Commit]:
    """The lane branch's own commits, oldest first, back to the base or to one in `stop_at`."""
    lane, commits = bench.lane, []
    if lane.tip and base and lane.tip not in stop_at:
        for oid in lane.git.text("rev-list", "--first-parent", lane.tip, f"^{base}", "--").split():
            if oid in stop_at:
                break
            commits.append(bench.objects.commit(oid))
    return commits[::-1]


def _shipped(bench: Bench, unshipped: list[Commit]) -> list[Commit]:
    """The landings that the base branch now has too, found by the parent that each names."""
    lane = bench.lane
    parents = {receipt.get("parent") for receipt in lane.receipts.values()}
    parents -= {parent for commit in unshipped for parent in commit.parents[:1]}
    if not parents or not lane.head:
        return []
    log = ("rev-list", "--reverse", "--full-history", "--no-merges", lane.head)
    commits = map(bench.objects.commit, lane.git.text(*log, "--", lane.state_path).split())
    return [
        commit
        for commit in commits
        if commit.parents
        and commit.parents[0] in parents
        # A squash of several landings is none of them.
        and len(lane.receipt_files(commit.oid)) == len(lane.receipt_files(commit.parents[0])) + 1
    ]


class Auditor:
    def __init__(self, bench: Bench, base: str) -> None:
        self._bench, self._lane, self._base = bench, bench.lane, base
        self._standings: dict[tuple[str, str], Standing] = {}
        self._guards: dict[str, Guards] = {}
        self._judged: set[str] = set()

    def check(self, commit: Commit) -> None:
        lane, objects = self._lane, self._bench.objects
        if not 1 <= len(commit.parents) <= 2:
            raise Unsound("has no parent here, or more than two")
        parent, source = commit.parents[0], commit.parents[-1]
        if source != parent and lane.git.merge_base(source, self._base) != source:
            raise Unsound("merges something other than the base branch")
        for path, _, _ in objects.diff(lane.tree_of(source), commit.tree):
            if path.startswith(f"{LANES}/") and not path.startswith(f"{lane.state_path}/"):
                raise Unsound(f"changes {path}, which may only come from the base branch")
        was, now = lane.receipt_files(parent), lane.receipt_files(commit.oid)
        changed = sorted({name for name, _ in was.items() ^ now.items()})
        if len(changed) > 1 or not now.keys() >= was.keys():
            raise Unsound(f"removes a receipt, or changes several: {some(changed)}")
        code = lane.code_of(commit.oid)
        if source == parent and not changed:
            if code != lane.code_of(parent):
                raise Unsound("changes the code, and has no receipt")
            return

        receipt = None
        try:
            plan = lane.plan_at(source)
            receipt = lane.read_receipt(changed[0], now[changed[0]]) if changed else None
        except LaneError as error:
            raise Unsound(f"cannot be read: {error.cause}") from None
        if plan is None:
            raise Unsound("has no plan")
        case = self._case(plan, commit, receipt["task"] if receipt else MERGE)
        task = case.task
        if receipt:
            claimed = (changed[0], receipt["hash"], receipt["tree"])
            if claimed != (f"{receipt_name(task.id, parent)}.json", task.hash, code):
                raise Unsound(f"has a receipt for {task.id} that does not match its task or tree")
        if objects.edit(code, lane.given(task, source)) != code:
            raise Unsound(f"lands {task.id} without its given files")
        logs = self._bench.logs("_audit", commit.oid[:10])
        if task.id not in (MERGE, PROOF):
            before = red_first(self._bench, case, logs)
            if before.finding == "proves nothing":
                self._refuse_to_guess(Verdict([], before.results))
                raise Unsound(f"claims {task.id}, but {before.why}")
        verdict = judge(self._bench, case, code, logs)
        if verdict.findings:
            self._refuse_to_guess(verdict)
            raise Unsound(f"claims {task.id}, but {verdict.reason}")
        self._standings = {(plan.digest, code): verdict.standing}
        self._judged.add(task.id)

    def check_head(self) -> list[str]:
        """The claims that no single commit accounts for: the proof, and squashed receipts."""
        bench, lane = self._bench, self._lane
        assert lane.head
        plan = lane.plan_at(lane.head)
        if plan is None:
            return [f"{lane.branch} has no plan"]
        done, baseline = done_under(plan, lane.receipts), lane.baseline_at(lane.head)
        failures = []
        if done - self._judged:
            earlier = {c.name for id in done - self._judged for c in plan.tasks[id].checks}
            live = live_checks(bench.objects, plan, done, lane.code)
            trial = Trial(bench, plan, lane.code, bench.logs("_audit", "head"))
            red = standing_of(survey(trial, [c for c in live if c.name in earlier])).red
            red -= {entry for entry in baseline if entry.test}
            failures += [f"a done task's check fails: {entry}" for entry in sorted(red)]
        proof = lane.state.proof
        if proof and (proof.get("plan"), proof.get("tree")) == (plan.digest, lane.code):
            case = proof_case(lane, self._guards_of(plan), lane.head, Standing(baseline))
            verdict = judge(bench, case, lane.code, bench.logs("_audit", "proof"))
            failures += [f"the proof does not hold: {verdict.reason}"] * bool(verdict.findings)
        return failures

    def _case(self, plan: Plan, commit: Commit, id: str) -> Case:
        lane, guards = self._lane, self._guards_of(plan)
        parent, source = commit.parents[0], commit.parents[-1]
        done = done_under(plan, lane.receipts_at(parent))
        if (id == MERGE) != (source != parent):
            raise Unsound("is not the kind of commit that its receipt says")
        standing = self._standing(plan, done, lane.code_of(parent))
        if id == MERGE:
            merge = merge_base_branch(lane, parent, source)
            by_base = broken_by_base(self._bench, plan, source, merge.fork)
            red = standing.red | by_base
            parent_code = lane.code_of(parent)
            return Case(
                plan, guards, merge.task, done, source, parent_code, merge.code, Standing(red)
            )
        if id == PROOF and len(done) == len(plan.tasks):
            return proof_case(lane, guards, parent, standing)
        if id not in plan.tasks or id in done or not done.issuperset(plan.tasks[id].after):
            raise Unsound(f"has a receipt for {id}, which was not a ready task")
        return case_for(lane, guards, plan.tasks[id], done, parent, standing)

    def _standing(self, plan: Plan, done: set[str], code: str) -> Standing:
        """What is red on a parent, found by running it. The stored baseline is only a claim."""
        if (plan.digest, code) not in self._standings:
            bench = self._bench
            checks = live_checks(bench.objects, plan, done, code)
            trial = Trial(bench, plan, code, bench.logs("_audit", "parent"))
            bootstrapping = any(
                t.kind == "bootstrap" and t.id not in done for t in plan.tasks.values()
            )
            self._standings[plan.digest, code] = standing_of(survey(trial, checks, bootstrapping))
        return self._standings[plan.digest, code]

    def _guards_of(self, plan: Plan) -> Guards:
        if plan.digest not in self._guards:
            self._guards[plan.digest] = Guards(self._bench.objects, plan)
        return self._guards[plan.digest]

    def _refuse_to_guess(self, verdict: Verdict) -> None:
        for result in [*verdict.own, *verdict.regression]:
            if result.outcome == "missing":
                cause = f"the lane cannot be audited here: {result.summary}"
                raise LaneError(cause, "install it, and run again")
