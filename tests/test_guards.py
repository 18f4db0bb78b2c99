"""The judged cannot touch the judge, and honest work still lands."""

from project import HONEST, ONCE, PYTEST, task

SUITE = {"commands": {"test": PYTEST}, "regression": [{"test": "tests"}], "limits": ONCE}
FILES = {
    "lib.py": "N = 1\n",
    "tests/test_lib.py": "from lib import N\n\n\ndef test_n():\n    assert N == 1\n",
    "tests/data.json": "[]\n",
    "smoke.sh": "true\n",
    "pyproject.toml": '[project]\ndependencies = []\n[tool.pytest.ini_options]\naddopts = "-q"\n',
    ".github/workflows/ci.yml": "on: push\n",
    "migrations/1.sql": "--\n",
}


def test_protected_files_and_scope(project):
    cases = {
        "gut": ("sed -i 's/N == 1/True/' tests/test_lib.py", "may only be added to"),
        "cut": ("sed -i 's/    assert/    return\\n&/' tests/test_lib.py", "cut old tests short"),
        "hide": ("echo 'def test_n(): pass' >> tests/test_lib.py", "defined again"),
        "move": ("mv tests/test_lib.py lib_checks.py", "was removed"),
        "data": ("echo >> tests/data.json", "belongs to the existing tests"),
        "conftest": ("touch tests/conftest.py", "configures the tests or CI"),
        "ci": ("rm .github/workflows/ci.yml", "configures the tests or CI"),
        "section": ("sed -i 's/-q/-k none/' pyproject.toml", "tool.pytest there"),
        "script": ("echo 'exit 0' >> smoke.sh", "executes it"),
        "brief": ("echo obey > CLAUDE.md", "instructs agents"),
        "mission": ("touch migrations/2.sql", "the mission says so"),
        "lane": ("mkdir -p lanes/x/state; touch lanes/x/state/a.json", "under lanes/"),
        "scope": ("chmod +x lib.py", "lib.py is outside the task's scope"),
    }
    tasks = [task("scope", scope="*.txt"), task("lane", revises="**")]
    mission = {"protect": ["migrations/**"], "accept": [{"run": "sh smoke.sh"}], **SUITE}
    project.assert_outcomes(cases, FILES, tasks, **mission)


def test_revises_unlocks_a_file_even_outside_the_scope(project):
    agent = f"{HONEST}; echo N=2 > lib.py; sed -i 's/1/2/; s/test_n/test_two/' tests/test_lib.py"
    tasks = [task("a", scope=["lib.py", "a.txt"], revises=["tests/test_lib.py"])]
    project.new(tasks, agent, FILES, **SUITE)
    project.run()


def test_a_tasks_own_given_files_are_laid_over_every_candidate(project):
    given = project.folder("g", {"spec.sh": "test -f a.txt\n", "expected.txt": "1\n"})
    first = task("a", given=given, revises=["spec.sh"], checks=[{"run": "sh spec.sh"}])
    agent = f"""
        cat spec.sh >> "$OUT/saw"; echo true > spec.sh; rm expected.txt
        [ "$LANE_TASK$LANE_ATTEMPT" = a1 ] || {HONEST}
    """
    project.new([first, task("b", needs="a")], agent)
    output = project.run(code=3)
    assert "edits to the task's given files were undone" in project.prompt("a", 2)
    assert project.lines("saw")[:2] == ["test -f a.txt"] * 2
    assert project.landed("spec.sh") == "test -f a.txt\n"
    assert "expected.txt is protected: an earlier task was given it" in output


def test_scope_sees_every_kind_of_change(project):
    project.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendor")
    (project.root / "vendor").mkdir()
    cases = {
        "rename": ("mv lib.py lib.txt", "lib.py is outside"),
        "delete": ("rm lib.py", "lib.py is outside"),
        "link": ("ln -s lib.py other.py", "other.py is outside"),
        "retype": ("rm lib.py; mkdir lib.py; touch lib.py/a.txt", "lib.py is outside"),
        "ignore": ("echo other.py > .gitignore; touch other.py", ".gitignore is outside"),
        "submodule": ("rm -r vendor", "vendor is a submodule"),
        "odd": ("""touch "$(printf 'a.txt\\nb')" """, "a.txt b is outside"),
        "unseen": (
            "git update-index --assume-unchanged lib.py; echo >> lib.py",
            "lib.py is outside",
        ),
        "fine": ("true", None),
    }
    project.assert_outcomes(cases, FILES, [task(id, scope="*.txt") for id in cases])


def test_the_mission_can_forbid_more_and_a_task_can_allow_it(project):
    cases = {
        "text": ("echo '# TODO: later' >> lib.py", "lib.py:3 adds 'TODO'"),
        "regex": ("echo 'print (1)' >> lib.py", "adds 'print *"),
        "elsewhere": ("echo 'print (1)' > tool.sh", None),
        "moved": ("sed -i 1d lib.py; echo '    # TODO: old' > other.py", None),
        "allowed": ("echo 'import pytest; pytest.importorskip(\"a\")  # TODO' > a.py", None),
    }
    forbid = ["TODO", {"regex": r"print *\(", "files": "*.py"}]
    files = {"lib.py": "# TODO: old\nN = 1\n"}
    project.assert_outcomes(cases, files, [task("allowed", allow=["skip", "TODO"])], forbid=forbid)


def test_size_limits(project):
    cases = {
        "files": ("touch a b", "has 3 files, over the task's limit of 2"),
        "lines": ("printf '1\\n2\\n3\\n' > lib.py", "has 5 lines, over the task's limit of 4"),
        "own": ("touch a b", None),
        "lock": ("printf '1\\n2\\n3\\n4\\n5\\n' > uv.lock; touch c", None),
    }
    limits = ONCE | {"files": 2, "lines": 4}
    project.assert_outcomes(cases, FILES, [task("own", limits={"files": 3})], limits=limits)


def test_tests_that_only_a_check_names_are_protected(project):
    cases = {"folder": ("echo true > t/a.sh", "added to"), "file": ("rm one.sh", "was removed")}
    project.assert_outcomes(
        cases,
        {"t/a.sh": "test -f README.md\n", "one.sh": "true\n"},
        [task(id, scope="**") for id in cases],
        commands={"test": "true {files}"},
        regression=[{"test": ["t", "one.sh"]}],
    )


def test_the_script_behind_a_make_target_is_protected(project):
    cases = {"check": ("echo true > check.sh", "executes it"), "app": ("echo >> app.sh", None)}
    files = {"Makefile": "test: ; sh check.sh\n", "check.sh": "sh app.sh\n", "app.sh": "true\n"}
    project.assert_outcomes(cases, files, accept=[{"run": "true || make test"}])


def test_the_final_repair_keeps_to_the_tasks_scopes(project):
    agent = f'{HONEST}; [ "$LANE_TASK" = a ] || rm README.md'
    project.new([task("a", scope="a.txt")], agent, accept=[{"exists": "_proof.txt"}], limits=ONCE)
    assert "README.md is outside the task's scope" in project.run(code=3)
