"""The final proof: every live check and the accept checks, on the final tree, from scratch."""

from ..store.lane import Lane
from ..store.plan import PROOF, Task
from .case import Case, case_for
from .guards import Guards
from .standing import Standing


def proof_case(lane: Lane, guards: Guards, head: str, standing: Standing) -> Case:
    """Judging the head's own tree for this case is the proof. If that fails, it is the repair."""
    plan = guards.plan
    task = Task(
        id=PROOF,
        title="Make the final proof pass",
        hash=plan.digest,
        checks=plan.accept,
        detail="Every task has landed, but a check fails on a fresh copy of the result.",
    )
    # Named tests may stay red to the end. A whole check was only let off until its task landed.
    standing = standing._replace(red=frozenset(red for red in standing.red if red.test))
    return case_for(lane, guards, task, plan.tasks.keys(), head, standing)
