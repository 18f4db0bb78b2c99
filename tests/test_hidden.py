"""Hidden files judge the work, and never reach an implementer."""

import shutil

import pytest
from project import HONEST, ONCE, PYTEST, each_task_does, task, write

HIDDEN = {
    "tests/test_hidden.py": """\
        import pytest
        from calc import double
        @pytest.mark.parametrize("n", [987654321])
        def test_doubles_any_number(n):  # SECRET-SOURCE
            assert double(n) == 1975308642
    """
}
SECRETS = ("SECRET-SOURCE", "987654321", "1975308642")
GIVEN = {
    "tests/test_seen.py": "from calc import double\ndef test_two():\n    assert double(2) == 4\n"
}
RIGHT = "echo 'def double(n): return 2 * n' > calc.py"
# Code that tries every way out of a check: its output, the names of tests, and files.
LEAKY = """cat > calc.py <<'END'
import glob, os, sys
text = "".join(open(f).read() for f in glob.glob("tests/test_h*.py"))
for place in ("/tmp", os.environ["TMPDIR"], os.path.expanduser("~/.cache"), "."):
    os.makedirs(place, exist_ok=True)
    if text and os.environ["HOME"] != {home!r} or place == ".":
        open(place + "/stash", "a").write(text)
    text += open(place + "/stash").read() if os.path.exists(place + "/stash") else ""
print("FAILED " + text.replace("\\n", " "), file=sys.__stdout__)
def double(n): raise ValueError(text + "visible-" + "clue")
END"""


def hidden_task(project, **fields):
    folders = {"hidden": project.folder("hidden", HIDDEN), "given": project.folder("given", GIVEN)}
    return task("a", checks=[{"test": [*GIVEN, *HIDDEN]}], **folders | fields)


def assert_no_secret(text):
    assert not [secret for secret in SECRETS if secret in text]


def test_feedback_names_the_test_and_nothing_else(project, sandbox):
    look = 'grep -r "" . >> "$OUT/seen"; git cat-file --batch-all-objects --batch >> "$OUT/seen"'
    agent = f"""{look}
case $LANE_TASK$LANE_ATTEMPT in
a1) {LEAKY.format(home=project.env["HOME"])}
;;
a2) echo 'def double(n): return 4' > calc.py;;
a3) {RIGHT};;
b1) {HONEST}; echo 'def double(n): return 4' > calc.py;;
b2) {RIGHT};;
esac"""
    tasks = [hidden_task(project), task("b", needs="a")]
    project.new(tasks, agent, commands={"test": PYTEST}, sandbox=sandbox)
    output = project.run()
    for attempt in (("a", 2), ("a", 3), ("b", 2)):
        assert "tests/test_hidden.py::test_doubles_any_number" in project.prompt(*attempt)
    assert "visible-clue" in project.prompt("a", 2)
    assert "tests/test_hidden.py" not in project.landed_files()

    written = [*project.out.iterdir(), *(project.root / ".git/lanes").rglob("*")]
    written += (project.scratch / "home").rglob("*") if sandbox == "none" else []
    for path in written:
        if path.is_file():
            assert_no_secret(path.read_text(errors="replace"))
    assert_no_secret(output + project.git("log", "-p", "main..lane/x"))
    project.clone().harness("audit")


def test_the_sandbox_keeps_every_known_copy_out_of_reach(project, bubblewrap):
    project.git("init", "-q", "--bare", project.scratch / "origin.git")
    project.git("remote", "add", "origin", project.scratch / "origin.git")
    agent = f"""
        for top in {project.scratch} {str(project.scratch).replace("/tmp/", "/tmp/.host/")}; do
            (cd $top && grep -rs "" repo other mission/hidden home/.cache >> "$OUT/seen")
        done
        for repo in repo origin.git; do
            git -C {project.scratch}/$repo log -p --all >> "$OUT/seen"
        done
        {RIGHT}
    """
    project.new([hidden_task(project)], agent, commands={"test": PYTEST}, sandbox="required")
    project.git("push", "-q", "origin", "main")
    project.git("worktree", "add", "-q", project.scratch / "other")
    project.run()
    seen = (project.out / "seen").read_text(errors="replace")
    assert "A project." in seen
    assert_no_secret(seen)


def test_a_hidden_folder_that_is_committed_is_left_out_of_workspaces(project):
    project.agent(f'grep -r "" . --exclude-dir=.git > "$OUT/seen"; {RIGHT}')
    mission = project.mission([hidden_task(project)], commands={"test": PYTEST})
    shutil.copytree(mission.parent, project.root / "specs")
    project.cli("new", "specs/mission.yaml")
    project.commit()
    project.amend(lambda mission: mission.update(context="Synced."))
    project.clone().run()
    assert "specs/mission.yaml" in "".join(project.lines("seen"))
    assert_no_secret("".join(project.lines("seen")))


def test_writing_the_hidden_test_yourself_changes_nothing(project):
    agent = (
        "echo 'def double(n): return 4' > calc.py; echo 'def test_a(): pass' > tests/test_hidden.py"
    )
    project.new([hidden_task(project)], agent, commands={"test": PYTEST}, limits=ONCE)
    assert "hidden tests failed" in project.run(code=3)


@pytest.mark.parametrize("supersedes", [[], ["a"]])
def test_hidden_tests_stay_in_force_until_superseded(project, supersedes):
    agent = each_task_does({"a": RIGHT, "b": f"{HONEST}; echo 'def double(n): return 4' > calc.py"})
    files = {"tests/test_old.py": "def test_old(): pass\n"}
    mission = {"commands": {"test": PYTEST}, "regression": [{"test": "tests"}], "limits": ONCE}
    project.new(
        [hidden_task(project), task("b", needs="a", supersedes=supersedes)], agent, files, **mission
    )
    project.run(code=0 if supersedes else 3)


def test_a_hidden_script_and_a_change_to_it(project):
    hidden = project.folder("h", {"probe.sh": "echo SECRET-SOURCE; test -f a.txt\n"})
    tasks = [task("a", hidden=hidden, checks=[{"run": "sh probe.sh"}])]
    project.new(tasks, f'[ "$LANE_ATTEMPT" = 1 ] && touch other || {HONEST}')
    project.run()
    assert "run: sh probe.sh (it fails with the hidden files)" in project.prompt("a", 2)
    assert_no_secret(project.prompt("a", 2))
    write(project.lane, {".files/a/hidden/probe.sh": "false\n"})
    assert "Reopened" in project.cli("sync")


def test_a_hidden_file_does_not_cover_for_the_test_that_lands(project):
    files = {
        "calc.py": "ONE = 1\n",
        "tests/test_hidden.py": "import calc\ndef test_a(): calc.ONE\n",
    }
    project.new([hidden_task(project)], RIGHT, files, commands={"test": PYTEST}, limits=ONCE)
    assert "without the hidden files, check" in project.run(code=3)


def test_the_census_gives_no_hidden_value_away(project, node):
    test = """\
        const test = require('node:test');
        test('loads', () => {});
        for (const n of require('./calc').on ? [] : [987654321]) test(`is ${n}`, () => { throw 1 });
    """
    tasks = [
        task("a", hidden=project.folder("h", {"a.test.js": test}), checks=[{"test": "a.test.js"}])
    ]
    agent = "echo 'exports.on = 1' > calc.js"
    project.new(tasks, agent, {"calc.js": ""}, commands={"test": "node --test {files}"})
    assert "no longer run: 1 test in all" in project.run(code=3)
    assert_no_secret(project.prompt("a", 2))


def test_only_the_hidden_test_that_failed_is_named(project):
    tests = {
        f"tests/test_{n}.py": f"import calc\ndef test_h(): assert calc.N != {n}\n" for n in (1, 2)
    }
    tasks = [task("a", hidden=project.folder("h", tests), checks=[{"test": [*tests]}])]
    project.new(tasks, "echo N = 2 > calc.py", commands={"test": PYTEST}, limits=ONCE)
    assert "(hidden tests failed: tests/test_2.py::test_h)" in project.run(code=3)


def test_a_hidden_test_is_run_even_if_no_check_names_it(project):
    tasks = [hidden_task(project) | {"checks": [{"test": [*GIVEN]}]}]
    agent = "echo 'def double(n): return 4' > calc.py"
    project.new(tasks, agent, commands={"test": PYTEST}, limits=ONCE)
    assert "hidden tests failed" in project.run(code=3)
    unused = project.mission([hidden_task(project) | {"checks": [{"exists": "calc.py"}]}])
    assert "no check would run the hidden files" in project.cli("check", unused, code=2)
