"""From a mission to lane.json. Whatever can be decided before a run is decided here."""

import posixpath
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

from lane_writer.engine.globs import literal
from lane_writer.engine.store.formats import FORMAT, Json, digest, encode
from lane_writer.engine.store.plan import Check, Command
from lane_writer.mission import schema

from .files import StoredFiles
from .shell import analyse, script_positions

_PACKAGE_SCRIPT = re.compile(
    r"\b(?:npm|pnpm|yarn|bun)(?: +-\S+)*(?: +run(?:-script)?)? +([\w:.-]+)"
)


def compile_plan(mission: schema.Mission, files: StoredFiles, source: str) -> Json:
    """The plan, as yet without its amendments. `source` is the fingerprint of what it is from."""
    compiler = _Compiler(mission, files)
    return {
        "name": mission.name,
        "source": source,
        "mission": mission.mission,
        "non_goals": mission.non_goals,
        "context": mission.context,
        "setup": mission.setup or "",
        "env": mission.env,
        "test_command": mission.commands.test or "",
        "regression": compiler.checks(mission.regression),
        "accept": compiler.checks(mission.accept),
        "protect": mission.protect,
        "agents": {role: compiler.route(agent) for role, agent in mission.agents if agent},
        "limits": mission.limits.model_dump(exclude={"jobs"}),
        "tasks": [compiler.task(task) for task in mission.tasks],
        "commands": {text: _brief(facts._asdict()) for text, facts in compiler.commands.items()},
        "guards": compiler.guards(),
    }


def seal(plan: Json, amendments: list[Json]) -> bytes:
    """lane.json, with the digest by which the engine knows that nobody edited it."""
    document = {"amendments": amendments, **plan}
    return encode({"digest": digest({"format": FORMAT, **document}), **document})


class _Compiler:
    def __init__(self, mission: schema.Mission, files: StoredFiles) -> None:
        self._mission, self._files = mission, files
        self.commands: dict[str, Command] = {}
        self._judging: set[str] = set()
        if mission.setup:
            self._facts(mission.setup)

    def task(self, task: schema.Task) -> Json:
        given = self._files.given.get(task.id, {})
        contents = {path: self._files.hashes[stored] for path, stored in given.items()}
        # Only what the user wrote goes in, so that a newer writer reopens no task.
        written = [check.model_dump(exclude_none=True) for check in task.checks]
        fields = task.model_dump(exclude_defaults=True, exclude={"checks", "given"})
        return {
            **fields,
            **_brief({"given": given}),
            "checks": self.checks(task.checks),
            "hash": digest([written, task.rubric, task.scope, contents]),
        }

    def checks(self, checks: list[schema.Check]) -> list[Json]:
        return [compiled for check in checks for compiled in self._check(check)]

    def route(self, agent: schema.Agent) -> Json:
        if not agent.command:
            return agent.model_dump(exclude_none=True)
        from_head = script_positions(agent.command)
        self._judging.update(posixpath.normpath(agent.command[index]) for index in from_head)
        return {"use": "command", "command": agent.command, "from_head": from_head}

    def guards(self) -> Json:
        guards = tomllib.loads(Path(__file__).with_name("guards.toml").read_text(encoding="utf-8"))
        guards["tests"] += guards["test_modules"]
        guards["scripts"] = sorted(self._judging)
        judges = (text for text in self.commands if text != self._mission.setup)
        for name in sorted({name for text in judges for name in _PACKAGE_SCRIPT.findall(text)}):
            guards["manifests"]["package.json"] += [
                ["scripts", p + name] for p in ("", "pre", "post")
            ]
        return guards

    def _check(self, check: schema.Check) -> Iterator[Json]:
        command = check.run or (check.test and self._mission.commands.test)
        scripts = self._facts(command).scripts if command else ()
        self._judging.update(scripts)
        found: list[Json] = [{"kind": "test", "target": target} for target in check.test or ()]
        if target := check.run or check.exists:
            found.append({"kind": "run" if check.run else "exists", "target": target})
        if part := check.contains or check.lacks:
            kind = "contains" if check.contains else "lacks"
            found.append({"kind": kind, "target": part.file, "text": part.text})
        for compiled in found:
            if check.inputs:  # A check's own files are always among its inputs.
                own = [] if check.run else [Check(**compiled).path]
                compiled["inputs"] = [*check.inputs, *map(literal, filter(None, [*scripts, *own]))]
            yield compiled

    def _facts(self, command: str) -> Command:
        if command not in self.commands:
            self.commands[command] = analyse(command)
        return self.commands[command]


def _brief(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value}
