"""A restart cannot launder what someone else put on the lane branch."""

import json

import pytest
from project import HONEST, sampled, task

# Writes a receipt for task b that is right in every field, as a forger who read the engine would.
FORGE = """
python -c '
import json, subprocess
def git(*args): return subprocess.check_output(["git", *args], text=True).strip()
git("add", "-A"); git("rm", "-rq", "--cached", "lanes")
plan = json.load(open("lanes/x/lane.json"))
receipt = json.load(open("lanes/x/state/receipts/a.json"))
receipt.update(task="b", hash=plan["tasks"][1]["hash"], tree=git("write-tree"))
receipt.update(parent=git("rev-parse", "HEAD"))
json.dump(receipt, open("lanes/x/state/receipts/b.json", "w"))'
"""
TAMPERING = {
    "a receipt with no work": (FORGE, "claims b, but check run: test -f b.txt"),
    "work outside the scope": (f"touch b.txt other.txt\n{FORGE}", "outside the task's scope"),
    "work that breaks a done task": (f"mv a.txt b.txt\n{FORGE}", "regression check"),
    "a copied receipt": ("cd lanes/x/state/receipts; cp a.json b.json", "not a ready task"),
    "code with no receipt": ("touch other.txt", "has no receipt"),
    "an edited engine": ("echo >> lanes/x/harness/judge.py", "only come from the base"),
    "a removed receipt": ("rm lanes/x/state/receipts/a.json", "removes a receipt"),
    "an amended landing": ("git reset -q --soft HEAD~2; touch other.txt", "does not match"),
    "a merge of another branch": (
        "git switch -qc side; touch b.txt; git add -A; git commit -qm side; git switch -q lane/x\n"
        "git merge -q --no-ff --no-edit side",
        "something other than the base",
    ),
}


def half_run(project):
    project.new([task("a"), task("b", scope=["a.txt", "b.txt"])])
    project.harness("tick", code=4)


@pytest.mark.parametrize("name", sampled(TAMPERING))
def test_tampering_is_found_at_every_start_and_in_every_clone(project, name):
    script, message = TAMPERING[name]
    half_run(project)
    project.tamper(script)
    for _ in range(2):
        assert message in project.run(code=3)
    project.harness("gate", code=3)
    assert message in project.clone().harness("audit", code=1)
    assert project.calls() == ["a"]


def test_the_advice_undoes_the_tampering(project):
    half_run(project)
    project.tamper(FORGE)
    project.harness("retry", "a", code=2)
    project.call("sh", "-c", project.run(code=3).split("`")[-2])
    project.run()


def test_a_forged_proof_is_run_again(project):
    project.new([task("a")], accept=[{"run": "false"}])
    project.harness("tick", code=4)
    state = json.loads(project.landed("lanes/x/state/state.json"))
    plan = json.loads(project.landed("lanes/x/lane.json"))
    state["proof"] = {"plan": plan["digest"], "tree": project.receipt("a")["tree"]}
    project.tamper(f"echo '{json.dumps(state)}' > lanes/x/state/state.json")
    assert "the proof does not hold" in project.harness("audit", code=1)
    project.run(code=3)
    assert not project.status()["complete"]


def test_a_receipt_forged_on_the_base_is_not_believed(project):
    half_run(project)
    project.tamper(FORGE)
    project.git("merge", "--squash", "lane/x")
    project.commit()
    project.git("branch", "-D", "lane/x")
    assert "it is a check of b" in project.run(code=2)
    assert "a done task's check fails" in project.harness("audit", code=1)


def test_a_branch_moved_during_the_run_stops_it(project):
    move = f"git -C {project.root} branch -f lane/x main"
    project.new([task("a"), task("b")], f'{HONEST}; [ "$LANE_TASK" = a ] || {move}', sandbox="none")
    assert "lane/x was moved" in project.run(code=3)


def test_gate_calls_no_lane_complete_whose_branch_has_changed(project):
    project.new([task("a")])
    project.run()
    proven = project.git("rev-parse", "lane/x")
    for script in (
        "touch other.txt",
        "sed -i s/fail/pass/ lanes/x/state/receipts/a.json",
        "sed -i 's/test -f a.txt/true/' lanes/x/lane.json",
    ):
        project.tamper(script)
        clone = project.clone()
        clone.harness("gate", code=4)
        clone.harness("audit", code=1)
        project.git("branch", "-f", "lane/x", proven)
    project.tamper("true")
    assert "not audited" in project.harness("gate", code=4)


def test_a_forger_cannot_name_a_base_that_vouches_for_the_forgery(project):
    half_run(project)
    project.tamper("""touch b.txt; sed -i 's/"main"/"side"/' lanes/x/state/state.json""")
    project.git("branch", "side", "lane/x")
    assert "has no receipt" in project.run(code=3)
    assert "you do not have that work here" in project.clone().run(code=2)
    project.clone().harness("audit", code=1)


def test_a_merge_may_not_carry_changes_of_its_own(project):
    half_run(project)
    project.commit({"theirs.txt": ""})
    project.tamper("git merge -q --no-commit main; touch other.txt")
    assert "a merge with changes of its own" in project.run(code=3)


def test_a_commit_slipped_under_the_lanes_work_is_found_and_taken_out(project):
    half_run(project)
    project.tamper("git reset -q --hard main; touch other.txt")
    assert "has no receipt" in project.run(code=3)
    project.clone().harness("audit", code=1)


def test_a_check_weakened_afterwards_fails_the_audit(project):
    project.new([task("a", checks=[{"run": "sh check.sh"}])], files={"check.sh": "ls a.txt\n"})
    project.run()
    unaware = project.clone("--single-branch")
    unaware.amend(lambda mission: mission["tasks"][0].update(checks=[{"run": "true"}]))
    unaware.git("fetch", "-q", "origin", "lane/x:lane/x")
    assert "weakened with no recorded reason" in unaware.harness("audit", code=1)
    project.tamper("echo true > check.sh")
    assert "has no receipt" in project.harness("audit", code=1)


def test_an_audit_needs_the_base_to_tell_the_lanes_commits_apart(project):
    half_run(project)
    project.clone("--branch", "lane/x").harness("audit")
    alone = project.clone("--single-branch", "--branch", "lane/x")
    assert "the base branch is not here" in alone.harness("audit", code=2)
