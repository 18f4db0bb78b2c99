"""Merging the base branch into the lane's code, without a checkout."""

import os
from typing import NamedTuple

from .errors import LaneError
from .globs import literal
from .store.lane import LANES, Lane
from .store.plan import MERGE, Check, Task


class Merge(NamedTuple):
    code: str  # With conflict markers, if there are conflicts.
    fork: str  # The last commit that both sides have, in content if not in history.
    task: Task  # The work to hand out, if the merge is not clean and green.
    conflicts: list[str]


def merge_base_branch(lane: Lane, head: str, base: str) -> Merge:
    git, objects = lane.git, lane.objects
    fork = git.merge_base(head, base)
    if fork is None:
        raise LaneError(
            f"{lane.branch} and its base branch have no history in common",
            "in a shallow clone run `git fetch --unshallow`; otherwise choose it with `run --base`",
        )
    theirs = base
    if squashed := _squashed(lane, head, base, fork):
        # Let git see the squash as the merge that it was. This commit is never referred to again.
        fork, theirs = (
            squashed,
            objects.write_commit(lane.tree_of(base), [base, squashed], "squash"),
        )
    merge = ("merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", head, theirs)
    tree, *paths = os.fsdecode(git.run(*merge, ok=(0, 1))).split("\0")
    code = objects.edit(tree, {LANES: None})
    conflicts = [path for path in paths if path and not path.startswith(f"{LANES}/")]
    markers = [
        Check("lacks", path, marker)
        for path in conflicts
        for marker in (f"<<<<<<< {head}", f">>>>>>> {theirs}")
        if marker.encode() in (objects.file(code, path) or b"")
    ]
    task = Task(
        id=MERGE,
        title=f"Merge the base branch into {lane.branch}",
        hash=base,
        checks=markers,
        detail="The base branch has moved, and your folder holds the merge. Make it work, keeping "
        "what each side meant. In a conflict, the lane's side comes first and the base's second.",
        read=conflicts,
        revises=[literal(path) for path in conflicts],
    )
    return Merge(code, fork, task, conflicts)


def _squashed(lane: Lane, head: str, base: str, fork: str) -> str | None:
    """The newest lane commit whose receipts all reached the base without its history."""
    on_base = lane.receipt_files(base).items()
    at_fork = lane.receipt_files(fork).items()
    if on_base <= at_fork:
        return None
    for commit in lane.git.text("rev-list", "--first-parent", head, f"^{base}", "--").split():
        receipts = lane.receipt_files(commit).items()
        if receipts <= on_base:
            return None if receipts <= at_fork else commit
    return None
