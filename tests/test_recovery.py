"""Stops, kills, two runs at once, and damaged state."""

import fcntl
import shutil
import signal

import pytest
from project import HONEST, task, wait_for

# Leaves a child that ignores the polite signal, and holds a lock for as long as either lives.
STUBBORN = """
    touch half.txt
    exec python -c "
    import fcntl, os, signal, time
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    file = open(os.environ['OUT'] + '/alive', 'w')
    fcntl.flock(file, fcntl.LOCK_EX)
    if os.fork():
        open(os.environ['OUT'] + '/working', 'w')
    time.sleep(100)"
"""


def agent_is_gone(project):
    with (project.out / "alive").open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


def start_working(project):
    project.new([task("a")], STUBBORN, limits={"repairs": 0, "failures": 1})
    run = project.start()
    wait_for((project.out / "working").exists)
    return run


@pytest.mark.parametrize("how", ["stop", signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_tick_is_kept_and_is_no_failure(project, how):
    run = start_working(project)
    if how == "stop":
        assert "Stopped" in project.harness("stop")
    else:
        run.send_signal(how)
    assert run.wait(30) == (-9 if how == signal.SIGKILL else 4)
    wait_for(lambda: agent_is_gone(project))
    assert project.statuses() == {"a": "ready"}
    project.agent(HONEST)
    project.run()
    project.git("cat-file", "-e", f"{project.attempt_refs()[0]}:half.txt")
    assert project.landed_files() == {"README.md", "a.txt"}


def test_a_second_run_says_who_is_working(project):
    run = start_working(project)
    assert f"busy: process {run.pid}" in project.run(code=2)
    assert project.statuses() == {"a": "running"}
    project.harness("gate", code=4)


def test_workspaces_may_be_deleted_and_a_torn_journal_line_is_dropped(project):
    project.new([task("a"), task("b")])
    project.harness("tick", code=4)
    shutil.rmtree(project.scratch / "home/.cache")
    with (project.root / ".git/lanes/x/journal.jsonl").open("a") as journal:
        journal.write('{"n": 99, "eve')
    project.run()
    project.harness("gate")


def test_damaged_state_is_named_and_never_overwritten(project):
    project.new([task("a"), task("b")])
    project.harness("tick", code=4)
    journal = project.root / ".git/lanes/x/journal.jsonl"
    whole = journal.read_text()
    journal.write_text(whole + "<<<<<<<\n")
    assert "journal.jsonl:" in project.run(code=3)
    journal.write_text(whole)
    project.tamper(": > lanes/x/state/state.json")
    head = project.git("rev-parse", "lane/x")
    assert "state/state.json on lane/x is damaged" in project.run(code=3)
    assert project.git("rev-parse", "lane/x") == head
