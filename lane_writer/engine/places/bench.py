"""What a run works with: its workspaces, its processes, and the terminal."""

import contextlib
import shutil
import time
from collections.abc import Sequence
from pathlib import Path

from ..errors import LaneError
from ..store.git import clean_environment
from ..store.lane import Lane
from ..text import printable, some
from .process import Processes
from .sandbox import find_sandbox
from .tripwire import Tripwire
from .workspace import Shared, Workspace

_ROLES = ("implement", "verify", "hidden", "review", "programs")


class Bench:
    def __init__(self, lane: Lane) -> None:
        self.lane, self.objects = lane, lane.objects
        cache = lane.cache()
        if cache.is_relative_to(lane.git.root):
            raise LaneError(
                f"workspaces would be made in {cache}, which is inside the repo",
                "set XDG_CACHE_HOME to a folder outside it",
            )
        pysite = cache / "pysite"
        shutil.rmtree(pysite, ignore_errors=True)
        shutil.copytree(Path(__file__).with_name("pysite"), pysite)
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
