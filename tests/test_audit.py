"""A restart cannot launder what someone else put on the lane branch."""

import json

import pytest
from project import HONEST, task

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


@pytest.mark.parametrize("name", TAMPERING)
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
    assert "moved by something other than the engine" in project.run(code=3)
