"""Test commands for each folder of a monorepo."""

from project import HONEST, ONCE, PYTEST, each_task_does, task
from samples import NODE

TEST = "import lib\ndef test_it():\n    assert lib.N\n"


def test_each_folder_has_its_own_command_report_and_ids(project, node):
    files = {f"packages/{name}/tests/test_lib.py": TEST for name in ("a", "b c")}
    files |= {"packages/a/lib.py": "N = 1\n", "packages/b c/lib.py": "N = 0\n"}
    files |= {"packages/b c/tests/test_ok.py": "def test_ok(): pass\n"}
    files |= {f"web/{name}": text for name, text in NODE.items()}
    logged = f'echo "${{PWD##*/}}:" {{files}} >> "$OUT/runs"; {PYTEST}'
    commands = {"packages/a": logged, "./packages/b c/": PYTEST, "web": "node --test {files}"}
    given = project.folder(
        "g", {"packages/a/tests/test_new.py": "from lib import M\ndef test_m(): pass\n"}
    )
    scripts = {
        "python": "echo N = 0 > packages/a/lib.py",
        "node": "sed -i 's/a + b/0/' web/calc.js",
        "shadow": "touch packages/a/pytest.py",
        "new": "echo M = 1 >> packages/a/lib.py",
    }
    new = task("new", given=given, checks=[{"test": "packages/a/tests/test_new.py"}])
    tasks = [task("python"), task("node"), task("shadow"), new]
    mission = {"commands": {"test": commands}, "regression": [{"test": "."}], "limits": ONCE}
    project.new(tasks, each_task_does(scripts, HONEST), files, **mission)
    project.run(code=3)
    rows = project.tasks()
    assert project.status()["baseline"] == ["packages/b c: tests.test_lib::test_it"]
    assert "failed: packages/a: tests.test_lib::test_it" in rows["python"]["reason"]
    assert "failed: web: test::adds" in rows["node"]["reason"]
    assert "in place of its own pytest" in rows["shadow"]["reason"]
    assert rows["new"]["status"] == "done"
    assert set(project.lines("runs")) == {"a:", "a: tests/test_new.py"}


def test_a_test_that_no_command_runs_is_refused(project):
    mission = project.mission(
        [task("a", checks=[{"test": "api/t.py"}])], commands={"test": {"web": "t"}}
    )
    assert "no test command runs 'api/t.py'" in project.cli("check", mission, code=2)
