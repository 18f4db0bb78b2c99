"""Everything that can be known to be wrong before an agent is started."""

import os
import shutil
from collections.abc import Iterator

from . import agents
from .audit import audit_unrecorded
from .errors import LaneError, Problems, Stopped
from .gate.guards import Guards
from .globs import matches
from .opening import Opening, assess
from .places.bench import Bench
from .store.amendments import unexplained
from .store.git import MINIMUM_VERSION
from .store.lane import Lane
from .store.plan import Task
from .text import some


def preflight(bench: Bench, base: str | None, base_tip: str | None) -> Opening:
    """Raise with every problem, or say where the run starts from. Nothing is changed."""
    lane = bench.lane
    problems = [*_git(lane), *_committed(lane, base, base_tip), *_plan(lane)]
    usable_base = None if problems else base_tip
    if usable_base:
        audit_unrecorded(bench, usable_base)
    done = lane.done()
    pending = [task for task in lane.plan.tasks.values() if task.id not in done]
    if pending:
        problems += _agents(bench, base_tip)
    opening = None
    try:
        opening = assess(bench, lane.plan, usable_base)
        problems += [*opening.problems, *_programs(bench, pending, opening)]
    except Stopped:
        raise
    except LaneError as error:
        problems.append(error)
    if problems or not opening:
        raise Problems("preflight failed, and nothing was changed", problems)
    return opening


def _git(lane: Lane) -> Iterator[LaneError]:
    if (version := lane.git.version()) < MINIMUM_VERSION:
        found, needed = (".".join(map(str, v)) for v in (version, MINIMUM_VERSION))
        yield LaneError(f"git is version {found}", f"install git {needed} or newer")
    try:
        lane.refuse_if_checked_out()
    except LaneError as error:
        yield error
    if lane.git.resolve("refs/heads/lane"):
        cause = f"a branch named lane keeps git from making {lane.branch}"
        yield LaneError(cause, "rename it: `git branch -m lane NEW`")


def _committed(lane: Lane, base: str | None, base_tip: str | None) -> Iterator[LaneError]:
    """The folder that is running must be the lane that the base branch has."""
    if stale := lane.staleness():
        yield stale
    status = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
    rows = os.fsdecode(lane.git.run(*status, "--", lane.path)).split("\0")
    dirty = [row[3:] for row in rows if row and not row[3:].startswith(f"{lane.state_path}/")]
    user_head = lane.git.resolve("HEAD")
    here = user_head and lane.definition_at(user_head)
    commit = f'git add {lane.path} && git commit -m "Lane {lane.name}" -- {lane.path}'
    if not here:
        yield LaneError(f"{lane.path} is not committed", commit)
    elif dirty:
        yield LaneError(f"the lane has uncommitted changes: {some(dirty)}", commit)

    choose = f"`{lane.command('run --base BRANCH')}`"
    if base is None:
        yield LaneError(
            "HEAD is detached, so there is no base branch", f"switch to one, or {choose}"
        )
    elif base == lane.branch:
        yield LaneError(f"{base} cannot be its own base branch", f"choose another with {choose}")
    elif base_tip is None and here:
        yield LaneError(f"the base branch {base} is gone", f"fetch it, or choose another: {choose}")
    elif base_tip and here and here != lane.definition_at(base_tip):
        yield LaneError(
            f"{lane.path} here differs from the one on the base branch, {base}",
            f"switch to {base}, or merge your changes into it, or change the base: {choose}",
        )


def _plan(lane: Lane) -> Iterator[LaneError]:
    plan, sync = lane.plan, f"lane-writer sync {lane.name}"
    if plan.name != lane.name:
        cause = f"the folder {lane.path} holds a lane named {plan.name}"
        yield LaneError(cause, f"make `name` in mission.yaml match the folder, and run `{sync}`")
    if unchecked := [id for id, task in plan.tasks.items() if not task.checks]:
        cause = f"no check can tell when these tasks are done: {some(unchecked, 20)}"
        yield LaneError(cause, f"give each `checks` in mission.yaml, run `{sync}`, and commit")
    earlier = lane.plan_at(lane.tip) if lane.tip else None
    if earlier and (changes := unexplained(earlier, plan)):
        cause = f"the plan was weakened with no recorded reason: {some(changes, 20)}"
        yield LaneError(cause, f'run `{sync} --reason "why"` in this clone, and commit')


def _agents(bench: Bench, base_tip: str | None) -> Iterator[LaneError]:
    lane = bench.lane
    for role in lane.plan.agents:
        if why := agents.missing_program(bench, lane.plan, role, base_tip or lane.head):
            hint = f"install or commit it, or change agents.{role} in mission.yaml"
            yield LaneError(f"the {role} agent cannot be started: {why}", hint)


def _programs(bench: Bench, pending: list[Task], opening: Opening) -> Iterator[LaneError]:
    """Setup must work, and the checks still to come must have what they start with."""
    plan = bench.lane.plan
    if not pending or opening.merge_needs_work or any(t.kind == "bootstrap" for t in pending):
        return
    workspace, guards = bench.verify, Guards(bench.objects, plan)
    if plan.setup:
        workspace.prepare(opening.code, plan)
    folders = workspace.environment(plan).get("PATH", os.defpath).split(os.pathsep)
    path = os.pathsep.join(str(workspace.path / folder) for folder in folders)
    in_repo = any(not os.path.isabs(folder) for folder in folders)
    users = {plan.command_of(check): "an accept check" for check in plan.accept}
    users |= {plan.command_of(c): f"task {task.id}" for task in pending for c in task.checks}
    users.pop("", None)
    if users and in_repo and not plan.setup:
        workspace.check_out(opening.code)
    found: dict[str, bool] = {"": True}
    for text, user in users.items():
        program, _, entry = plan.commands[text]
        if program not in found:
            found[program] = bool(shutil.which(program, path=path))
            if not found[program]:
                cause = f"{user} needs the program {program}, which was not found"
                yield LaneError(cause, "install it, or have `setup` do so")
        if not entry or bench.objects.find(opening.code, entry):
            continue
        made_by_setup = plan.setup and (workspace.path / entry).exists()
        landable = not matches(plan.guards["litter"], entry)
        if not made_by_setup and not (
            landable and any(guards.may_create(t, entry) for t in pending)
        ):
            yield LaneError(
                f"{user} runs {entry}, which is not in the repo",
                "commit it, give it to a task, or put it in the `scope` of a task that writes it",
            )
