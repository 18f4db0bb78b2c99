"""The judged cannot touch the judge, and honest work still lands."""

from project import HONEST, PYTEST, task

ONCE = {"repairs": 0, "failures": 1, "breaker": 99}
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


def each_task_does(scripts):
    cases = "".join(f"{id}) {script}\n;;\n" for id, script in scripts.items())
    return f"{HONEST}\ncase $LANE_TASK in\n{cases}esac"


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
    special = {"scope": {"scope": "*.txt"}, "lane": {"revises": "**"}}
    project.new(
        [task(id, **special.get(id, {})) for id in cases],
        each_task_does({id: script for id, (script, _) in cases.items()}),
        FILES,
        protect=["migrations/**"],
        accept=[{"run": "sh smoke.sh"}],
        **SUITE,
    )
    project.run(code=3)
    for id, row in project.tasks().items():
        assert row["status"] == "held"
        assert cases[id][1] in row["reason"]


def test_honest_work_lands(project):
    scripts = {
        "new": "printf 'def test_new():\\n    pass\\n' > tests/test_new.py",
        "old": "echo 'M = 2' >> lib.py; sed -i 's/import N/import M, N/' tests/test_lib.py\n"
        "printf '\\n\\ndef test_m():\\n    assert M == 2\\n' >> tests/test_lib.py",
        "dependency": "sed -i 's/= \\[\\]/= [\"attrs\"]/' pyproject.toml",
        "caches": "python -m pytest",
    }
    tasks = [task(id, scope=["*.txt", "tests/*.py", "lib.py", "pyproject.toml"]) for id in scripts]
    project.new(tasks, each_task_does(scripts), FILES, **SUITE)
    project.run()
    assert "def test_m" in project.landed("tests/test_lib.py")
    assert not any("cache" in name and name != "caches.txt" for name in project.landed_files())


def test_the_old_copy_of_an_extended_test_file_is_run_too(project):
    scripts = {
        "old": "echo N=2 > lib.py; echo 'N = 1' >> tests/test_lib.py",
        "new": "echo N=2 > lib.py; printf 'import lib\\nlib.N = 1\\n' > tests/test_a.py",
    }
    project.new([task(id) for id in scripts], each_task_does(scripts), FILES, **SUITE)
    project.run(code=3)
    for row in project.tasks().values():
        assert row["reason"].startswith("with the test files as they were before this change")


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
