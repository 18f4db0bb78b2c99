"""What the judge is asked about."""

from collections.abc import Set
from typing import NamedTuple

from ..store.lane import Lane
from ..store.plan import Plan, Task
from .guards import Guards
from .standing import Standing


class Case(NamedTuple):
    """A task, and all that its candidates are measured against."""

    plan: Plan
    guards: Guards
    task: Task
    done: Set[str]
    source: str  # The commit that the lane's own files come from.
    parent: str  # A tree less the lanes, as are all trees here.
    start: str  # The parent with the task's given files, or with the base merged in.
    standing: Standing  # The regression set on the parent.


def case_for(
    lane: Lane, guards: Guards, task: Task, done: Set[str], head: str, standing: Standing
) -> Case:
    """The case of a task that would land on commit `head`."""
    parent = lane.code_of(head)
    start = lane.objects.edit(parent, lane.given(task, head))
    return Case(guards.plan, guards, task, done, head, parent, start, standing)
