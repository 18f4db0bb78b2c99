"""`new`, `check` and `sync`."""

import contextlib
import json
import os
from pathlib import Path

from lane_writer.emit.write import Written, new_lane, sync_lane
from lane_writer.engine.errors import Exit, LaneError
from lane_writer.engine.store.lane import Lane
from lane_writer.engine.store.sources import MISSION
from lane_writer.engine.text import count, printable, some
from lane_writer.mission.document import Document
from lane_writer.mission.load import Source, load
from lane_writer.mission.problems import BadMission, Problem

from .lanes import find_lane, repo_root, require_repo


def new(source: str, name: str | None) -> Exit:
    written = new_lane(_mission_file(source), require_repo(), name)
    path, name = os.path.relpath(written.folder), written.folder.name
    print(f"Wrote {printable(path)}: {_shape(written.source)}")
    print(f"Nothing was started or committed. Read {path}/PLAN.md, then:")
    _next_steps(written, f"Add lane {name}")
    return Exit.OK


def check(source: str, as_json: bool) -> Exit:
    try:
        loaded = load(Document(_mission_file(source)), repo_root())
    except BadMission as error:
        if as_json:
            print(json.dumps({"tasks": [], "problems": [p._asdict() for p in error.problems]}))
            return Exit.BAD_INPUT
        raise
    if as_json:
        tasks = [task.model_dump(include={"id", "title", "needs"}) for task in loaded.mission.tasks]
        order = {"waves": loaded.graph.waves(), "critical_path": loaded.graph.critical_path()}
        print(json.dumps({"tasks": tasks, "problems": [], **order}))
    else:
        print(printable(f"{source} is valid: {_shape(loaded)}"))
    return Exit.OK


def sync(wanted: str | None, reason: str | None) -> Exit:
    lane = Lane(find_lane(wanted))
    with contextlib.closing(lane.git):
        written = sync_lane(lane, reason)
    if not written.changed:
        print(f"{lane.path} is up to date.")
        return Exit.OK
    print(f"Recompiled {lane.path}: {_shape(written.source)}")
    if written.reopened:
        print(
            f"Reopened, as their checks, rubric, scope or files changed: {some(written.reopened)}"
        )
    print("Next:")
    _next_steps(written, f"Amend lane {lane.name}")
    return Exit.OK


def _mission_file(source: str) -> Path:
    path = Path(source, MISSION) if os.path.isdir(source) else Path(source)
    if os.path.isfile(path) and path.suffix.lower() not in (".md", ".jsonl"):
        return path
    instead = "write a mission.yaml; the README has a short one"
    if os.path.isfile(path):
        cause = "importing another tool's plan is not built yet"
    elif path.suffix.lower() in (".yaml", ".yml", ".json", ".md") or len(source.split()) < 2:
        cause, instead = "there is no such file", "check the path"
    else:
        raise LaneError("writing a lane from a sentence is not built yet", instead)
    raise BadMission([Problem(str(path), 1, cause, instead)])


def _shape(source: Source) -> str:
    waves, path = source.graph.waves(), source.graph.critical_path()
    lines = [f"{count(len(source.mission.tasks), 'task')} in {count(len(waves), 'wave')}"]
    lines += [f"  wave {number}: {some(wave, 8)}" for number, wave in enumerate(waves[:10], 1)]
    lines += [f"  and {count(len(waves) - 10, 'more wave')}"] * (len(waves) > 10)
    shown = path if len(path) <= 12 else [*path[:6], "...", *path[-5:]]
    lines.append(f"  critical path: {' -> '.join(shown)}")
    if unchecked := [task.id for task in source.mission.tasks if not task.checks]:
        lines.append(f"  it cannot run until these tasks have checks: {some(unchecked)}")
    return "\n".join(lines)


def _next_steps(written: Written, message: str) -> None:
    path = os.path.relpath(written.folder)
    print(f'  git add {path} && git commit -m "{message}" -- {path}')
    print(f"  lane-writer run {written.folder.name}")
