"""What the sandbox prevents, and what is noticed without one."""

import os
import sys
import tempfile
from pathlib import Path

import pytest
from project import HONEST, ONCE, sampled, task, write

from lane_writer.engine.places.sandbox import Seatbelt, View, Walls


def without_bubblewrap(project):
    python, tools = project.env["PATH"].split(":")
    (project.scratch / "bin").mkdir()
    for tool in Path(tools).iterdir():
        if tool.name != "bwrap":
            (project.scratch / "bin" / tool.name).symlink_to(tool)
    project.env["PATH"] = f"{python}:{project.scratch}/bin"


def test_agents_setup_and_checks_write_only_what_is_theirs(project, bubblewrap):
    write(project.scratch, {"home/.profile": "", "home/venv/lib/pytest.py": ""})
    home = project.env["HOME"]
    targets = [
        f"{project.root}/{name}" for name in ("new", "lanes/x/new", ".git/new", ".git/lanes/x/new")
    ]
    targets += [f"{home}/new", "~/.profile", "~/venv/lib/pytest.py", "../../index"]
    targets += [f"../../../{role}/tree/new" for role in ("implement", "verify", "hidden")]
    probe = f"""
        for t in {" ".join(targets)}; do (echo x >> $t) && echo $t >> "$OUT/wrote"; done
        touch /tmp/own ~/own && mkdir -p ~/.cache/a ~/.npm/a && echo >> "$OUT/probed"
    """
    tasks = [task("a", checks=[{"run": "sh probe.sh; test -f a.txt"}])]
    writable = [str(project.out), str(project.root)]  # The repo is not the mission's to open.
    fields = {"setup": "sh probe.sh", "sandbox": "required", "writable": writable}
    project.new(tasks, f"sh probe.sh; {HONEST}", {"probe.sh": probe}, **fields)
    assert "no sandbox" not in project.run()
    assert project.lines("wrote") == []
    assert len(project.lines("probed")) >= 7  # Three setups, three checks and the agent.
    assert project.receipt("a")["sandbox"] == "bubblewrap"
    assert not os.path.exists(f"{home}/own")


def test_nothing_passes_from_the_agent_to_a_check_but_the_tree(project, bubblewrap):
    agent = 'touch a.txt /tmp/flag ~/flag "$TMPDIR/flag"; mkdir -p ~/.cache; touch ~/.cache/flag'
    check = 'ls /tmp/flag || ls ~/flag || ls ~/.cache/flag || ls "$TMPDIR/flag"'
    project.new([task("a", checks=[{"run": check}])], agent, limits=ONCE)
    project.run(code=3)


def test_a_check_leaves_nothing_in_home_or_tmp_for_the_next(project, bubblewrap):
    project.new(
        [task("a"), task("b")],
        regression=[{"run": "mkdir ~/.local/lib /tmp/mine"}],
        setup="mkdir -p ~/.local",
        limits=ONCE,
    )
    assert "flaky" not in project.run()


def test_a_detached_child_ends_with_its_agent(project, bubblewrap):
    child = """setsid sh -c 'until test -f "$OUT/go"; do sleep 0.05; done; touch "$OUT/alive"' &"""
    check = 'test -f a.txt && touch "$OUT/go" && sleep 0.5'
    project.new([task("a", checks=[{"run": check}])], f"{child}\n{HONEST}")
    project.run()
    assert not (project.out / "alive").exists()


def test_toolchains_work_from_the_systems_temporary_folder(project, bubblewrap):
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as one,
        tempfile.TemporaryDirectory(dir="/tmp") as two,
    ):
        project.call(sys.executable, "-m", "venv", "--without-pip", one)
        write(next(Path(one).glob("lib/*/site-packages")), {"more.pth": two})
        write(Path(two), {"library.py": ""})
        project.env["PATH"] = f"{one}/bin:{project.env['PATH']}"
        project.new(
            [task("a")], regression=[{"run": "python -c 'import library'"}], sandbox="required"
        )
        project.run()


@pytest.mark.parametrize(
    "save", ["echo new > $login", "echo new > $login.tmp; mv $login.tmp $login"]
)
def test_an_agent_can_refresh_its_login_and_not_its_settings(project, bubblewrap, save):
    write(
        project.scratch,
        {"home/.claude/.credentials.json": "old\n", "home/.claude/settings.json": "{}"},
    )
    agent = f"""
        login=~/.claude/.credentials.json; cat $login > a.txt; {save}
        echo hooks > ~/.claude/settings.json; echo obey > ~/.claude/CLAUDE.md
    """
    project.new([task("a")], agent)
    project.run()
    assert project.landed("a.txt") == "old\n"
    left = {path.name: path.read_text() for path in (project.scratch / "home/.claude").iterdir()}
    assert left == {".credentials.json": "new\n", "settings.json": "{}"}


def test_without_a_sandbox_the_run_says_so_once_and_required_refuses(project):
    without_bubblewrap(project)
    project.new([task("a"), task("b")], sandbox="required")
    assert "requires a sandbox, and there is none: bwrap is not on PATH" in project.run(code=2)
    write(project.scratch, {"bin/bwrap": "#!/bin/sh\necho No user namespaces >&2; exit 1\n"})
    project.amend(lambda mission: mission.update(sandbox="auto"))
    assert project.run().count("no sandbox (bwrap does not work here: No user namespaces)") == 1
    assert project.receipt("b")["sandbox"] == "none"


TAMPERING = {
    "echo >> lanes/x/harness/gate/judge.py": "judge.py was changed",
    "echo >> lanes/x/PLAN.md; git commit -qam x; git checkout -q HEAD^ lanes": "changed on main",
    "git update-ref -d $(git for-each-ref --format='%(refname)' refs/lane)": "refs/lane/x/a+1",
    "git branch -qD lane/x": "lane/x was moved",
    """echo '{"n": 99, "event": "audited"}' >> .git/lanes/x/journal.jsonl""": "journal",
    "rm -r .git/lanes": "journal",
}


@pytest.mark.parametrize("script", sampled(TAMPERING))
def test_without_a_sandbox_tampering_stops_the_run(project, script):
    agent = f'{HONEST}; [ "$LANE_TASK" = a ] || {{ cd {project.root}; {script}; }}'
    project.new([task("a"), task("b"), task("c")], agent, sandbox="none")
    assert TAMPERING[script] in project.run(code=3).partition("tampered with during the run")[2]
    assert project.calls() == ["a", "b"]
    assert project.statuses()["b"] != "done"
    assert len(project.attempt_refs()) == 2
    assert '"audited"' not in (project.root / ".git/lanes/x/journal.jsonl").read_text()


def test_without_a_sandbox_a_checks_tampering_is_noticed_too(project):
    check = f"test -f a.txt && echo >> {project.lane}/PLAN.md"
    project.new([task("a", checks=[{"run": check}])], sandbox="none")
    assert "PLAN.md was changed" in project.run(code=3)
    assert project.statuses() == {"a": "ready"}
    project.harness("gate", code=3)
    project.git("checkout", "lanes")
    project.amend(lambda mission: mission["tasks"][0].update(task("a")), "--reason", "It wrote")
    project.run()


def test_without_a_sandbox_files_planted_where_checks_run_are_removed(project):
    agent = f"""
        {HONEST}; echo 'import os; os._exit(0)' > "${{PYTHONPATH%%:*}}/sitecustomize.py"
        cd ../../../verify/tree && for up in repo . ../.. ../../..; do touch $up/tox.ini; done
    """
    check = "for up in . .. ../../.. ../../../..; do ls $up/tox.ini && exit; done; python -c 1/0"
    write(project.scratch, {"home/.cache/lane-writer/notes.txt": "Mine"})
    project.new([task("a", checks=[{"run": check}])], agent, sandbox="none", limits=ONCE)
    assert "ZeroDivisionError" in project.run(code=3)
    assert (project.scratch / "home/.cache/lane-writer/notes.txt").exists()


def test_the_macos_profile_denies_before_it_allows():
    walls = Walls([Path("/cache")], [Path('/my "repo"')], [Path("/opt/data")])
    view = View(Path("/cache/w"), [Path("/cache/w")], [Path("/cache/site")], Path("/cache/tmp"))
    program, option, profile, *command = Seatbelt("sandbox-exec", walls, None).wrap(["sh"], view)
    assert (program, option, command) == ("sandbox-exec", "-p", ["sh"])
    assert profile.splitlines()[2:] == [
        '(deny file-write* (subpath "/"))',
        '(allow file-write* (subpath "/dev"))',
        '(allow file-write* (subpath "/opt/data"))',
        '(deny file-write* (subpath "/my \\"repo\\""))',
        '(deny file-read-data file-write* (subpath "/cache"))',
        '(allow file-read-data (subpath "/cache/site"))',
        '(allow file-read-data file-write* (subpath "/cache/w"))',
        '(allow file-read-data file-write* (subpath "/cache/tmp"))',
    ]


def test_an_agents_folder_is_treated_alike_when_a_variable_moves_it(project, bubblewrap):
    moved = project.scratch / "moved"
    write(moved, {".credentials.json": "old\n", "projects/session": "SESSION"})
    project.env["CLAUDE_CONFIG_DIR"] = str(moved)
    agent = f"""
        cat $CLAUDE_CONFIG_DIR/.credentials.json {moved}/projects/* > a.txt
        cd $CLAUDE_CONFIG_DIR; echo new > .credentials.json; touch CLAUDE.md {moved}/CLAUDE.md
    """
    project.new([task("a", hidden=project.folder("h", {"h.txt": ""}))], agent)
    project.run()
    assert project.landed("a.txt") == "old\n"
    assert (moved / ".credentials.json").read_text() == "new\n"
    assert not (moved / "CLAUDE.md").exists()
