"""What a run works with: its workspaces, its processes, and the terminal."""

import contextlib
import os
import re
import time
from collections.abc import Sequence
from pathlib import Path

from ..errors import LaneError
from ..globs import matches
from ..store.git import clean_environment
from ..store.lane import Lane
from ..text import printable, some
from .folders import remove
from .process import Processes
from .sandbox import find_sandbox
from .tripwire import Tripwire
from .workspace import Shared, Workspace

_ROLES = ("implement", "verify", "hidden", "review", "programs")
_SHIM = "sitecustomize.py"


class Bench:
    def __init__(self, lane: Lane) -> None:
        self.lane, self.objects = lane, lane.objects
        self._cache = cache = lane.cache()
        if cache.is_relative_to(lane.git.root):
            raise LaneError(
                f"workspaces would be made in {cache}, which is inside the repo",
                "set XDG_CACHE_HOME to a folder outside it",
            )
        pysite = cache / "pysite"
        self._shim = (Path(__file__).with_name("pysite") / _SHIM).read_bytes()
        cache.mkdir(parents=True, exist_ok=True)
        self.sweep()
        self.sandbox, self.why_no_sandbox = find_sandbox(lane, cache / "probe")
        self.tripwire = Tripwire(lane)
        # Setup in one workspace may install it, editable, for all of them.
        copies = [lane.git.root, *(cache / role / "tree" / lane.git.root.name for role in _ROLES)]
        env = clean_environment() | {"LANE_PYTHON_ROOTS": "\n".join(f"{c}/" for c in copies)}
        env.pop("OLDPWD", None)
        self.processes = Processes()
        ignores = lane.git.global_ignores()
        shared = Shared(self.objects, self.processes, self.sandbox, lane.plan, env, pysite, ignores)
        # An implementer is only ever given the first, and hidden files only ever enter the third.
        self.implement, self.verify, self.hidden, self.review, self.programs = (
            Workspace(cache / role, shared, runs_checks=role in ("verify", "hidden"))
            for role in _ROLES
        )

    def sweep(self) -> None:
        """Clear the folders above the workspaces, where runners look too, and renew the shim.

        Only an agent with no sandbox can have written there.
        """
        cache = self._cache
        guards = self.lane.plan.guards
        settings = [*guards["configuration"], *guards["manifests"], "node_modules"]
        for name in os.listdir(cache.parent):
            # Other lanes' folders are here too, and their names end in a hash.
            if matches(settings, name) and not re.search(r"-[0-9a-f]{10}$", name):
                remove(cache.parent / name)
        for name in set(os.listdir(cache)) - {*_ROLES}:
            remove(cache / name)
        (cache / "pysite").mkdir()
        (cache / "pysite" / _SHIM).write_bytes(self._shim)

    def put_away_hidden_files(self) -> None:
        """Leave no copy in a workspace, where an agent with no sandbox could come across it."""
        if self.hidden.filled_for:
            self.hidden.filled_for = None
            self.hidden.restore(self.lane.code)

    def report_flaky(self, names: Sequence[str]) -> None:
        if names:
            self.lane.state.record("flaky", names=list(names))
            self.say(f"flaky, having failed and then passed on the same tree: {some(names)}")

    def logs(self, *names: str) -> Path:
        return self.lane.private.joinpath("logs", *names)

    def say(self, message: str) -> None:
        with contextlib.suppress(OSError):  # A closed terminal is no reason to lose work.
            print(time.strftime("%H:%M:%S ") + printable(message), flush=True)
