"""A flaky check is neither a pass nor the task's fault."""

import pytest
from project import HONEST, ONCE, PYTEST, sampled, task


def fails_on(*runs):
    """A check that fails on some of its runs, counted from 1. The first is preflight's."""
    numbers = "|".join(map(str, runs))
    return {"run": f'echo >> "$OUT/runs"; case $(wc -l < "$OUT/runs") in {numbers}) false;; esac'}


@pytest.mark.parametrize("runs", sampled([[2], [1], [2, 4], [2, 3, 4], [3]]))
def test_a_flaky_regression_check_is_reported_and_costs_no_attempt(project, runs):
    project.new([task("a")], regression=[fails_on(*runs)], limits=ONCE)
    assert "Flaky, and worth a look" in project.run()
    assert project.calls() == ["a"]
    assert project.status()["baseline"] == []
    assert len(project.clone().status()["flaky"]) == 1


def test_the_receipt_names_a_flaky_test(project):
    flaky = """\
        import os
        def test_flaky():
            with open(os.environ["OUT"] + "/runs", "a") as runs:
                assert runs.write(".") and runs.tell() != 2
    """
    mission = {"commands": {"test": PYTEST}, "regression": [{"test": "tests"}], "limits": ONCE}
    project.new([task("a")], files={"tests/test_f.py": flaky}, **mission)
    project.run()
    assert project.receipt("a")["flaky"] == ["tests.test_f::test_flaky"]
    assert project.receipt("a")["regression"][0]["outcome"] == "flaky"


def test_a_change_that_makes_a_steady_check_flaky_is_blamed(project):
    every_other = (
        'test -f a.txt || exit 0; if rm "$OUT/on"; then true; else touch "$OUT/on"; false; fi'
    )
    project.new([task("a")], regression=[{"run": every_other}], limits=ONCE)
    assert "in 2 runs of 3" in project.run(code=3)


def test_a_tasks_own_check_never_passes_by_retry(project):
    project.new([task("a", checks=[fails_on(1, 2)])], limits={"failures": 1})
    assert "these same files failed before: check run" in project.run(code=3)
    assert len(project.lines("runs")) == 2


def test_a_check_that_goes_red_on_the_parent_too_blames_nobody_and_loses_nothing(project):
    project.new(
        [task("a")], f'{HONEST}; touch "$OUT/down"', regression=[{"run": '! ls "$OUT/down"'}]
    )
    assert "fails without this change too" in project.run(code=4)
    assert project.statuses() == {"a": "ready"}
    (project.out / "down").unlink()
    project.run()
    assert project.calls() == ["a"]
