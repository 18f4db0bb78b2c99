"""What a run refuses before it starts an agent."""

import json
import shutil

from project import PYTEST, task, write


def test_everything_wrong_is_named_at_once(project):
    git = f"""\
        #!/bin/sh
        case "$*" in *" version") echo git version 2.30.1; exit;; esac
        exec {shutil.which("git")} "$@"
    """
    write(project.scratch, {"old/git": git})
    project.env["PATH"] = f"{project.scratch}/old:{project.env['PATH']}"
    tasks = [
        task("a", checks=[]),
        task(
            "b",
            checks=[{"run": "no-such-tool x"}, {"run": "sh gone.sh"}, {"run": "python -m pyright"}],
        ),
    ]
    mission = project.mission(tasks, agents={}, regression=[{"run": "echo broken; false"}])
    project.cli("new", mission)
    output = project.run(code=2)
    for part in (
        "git is version 2.30",
        "lanes/x is not committed",
        "no check can tell when these tasks are done: a",
        "claude was not found",
        "exit 1: broken",
        "task b needs the program no-such-tool",
        "task b needs the program python -m pyright",
        "task b runs gone.sh, which is not in the repo",
    ):
        assert part in output
    assert output.count("next:") == 8
    assert project.git("for-each-ref", "refs/heads/lane", "refs/lane") == ""


def test_an_edited_lane_does_not_run(project):
    project.new([task("a", given=project.folder("g", {"data.txt": "1\n"}))])
    edits = {
        "mission.yaml": "is stale",
        ".files/a/given/data.txt": "is stale",
        ".files/a/given/more.txt": "is stale",
    }
    for path, message in edits.items():
        with (project.lane / path).open("a") as file:
            file.write("\n")
        project.commit()
        assert message in project.run(code=2)
        project.harness("gate", code=2)
        project.git("reset", "-q", "--hard", "HEAD^")
    with (project.lane / "harness/judge.py").open("a") as file:
        file.write("\n")
    assert "uncommitted changes: lanes/x/harness/judge.py" in project.run(code=2)
    project.commit()
    project.run()  # As after a template update.


def test_a_plan_that_was_edited_or_is_unknown_is_refused(project):
    project.new([task("a")])
    path = project.lane / "lane.json"
    text = path.read_text()
    for edited, message in (
        (text.replace("test -f a.txt", "true"), "edited by hand"),
        (json.dumps(json.loads(text) | {"format": 99}), "has format 99"),
        ("<<<<<<< ours\n" + text, "is damaged"),
    ):
        path.write_text(edited)
        assert message in project.run(code=2)
        project.harness("audit", code=1)
    project.cli("sync")
    assert path.read_text() == text


def test_failing_tests_need_a_report_to_become_a_baseline(project):
    files = {"tests/test_a.py": "def test_a():\n    assert 0\n"}
    command = "true && " + PYTEST.replace("--junitxml={junit} ", "")
    project.new(
        [task("a")], files=files, commands={"test": command}, regression=[{"test": "tests"}]
    )
    output = project.run(code=2)
    assert "tests/test_a.py::test_a" in output
    assert "add {junit}" in output


def test_a_failing_setup_costs_no_attempt(project):
    project.new([task("a")], setup="echo no network; exit 3")
    assert "exited 3:\n  no network" in project.run(code=2)
    assert project.calls() == []


def test_the_base_branch_must_be_known_and_have_this_lane(project):
    project.new([task("a"), task("b")])
    project.git("switch", "-q", "--detach")
    assert "HEAD is detached" in project.run(code=2)
    project.git("switch", "-q", "-c", "feature")
    project.harness("tick", code=4)
    project.git("switch", "-q", "main")
    project.amend(lambda mission: mission["tasks"].append(task("c")))
    assert "differs from the one on the base branch, feature" in project.run(code=2)
    project.git("branch", "-q", "-D", "feature")
    assert "feature is gone" in project.run(code=2)
    project.run("--base", "main")
    assert project.calls() == ["a", "b", "c"]


def test_a_test_command_that_loads_no_test_is_no_baseline(project):
    files = {"tests/test_a.py": "import nowhere\n"}
    project.new(
        [task("a")],
        files=files,
        commands={"test": "pytest {files}"},
        regression=[{"test": "tests"}],
    )
    assert "no test passes, so check commands.test" in project.run(code=2)


def test_a_test_that_no_task_may_write_is_named(project):
    tasks = [task("a", scope="lib.py", checks=[{"test": "tests/test_new.py"}])]
    project.new(tasks, commands={"test": PYTEST})
    assert "tests/test_new.py, which is not there, and which no task may add" in project.run(code=2)
