"""What a run works with: its workspaces, its processes, and the terminal."""

import contextlib
import shutil
import time
from pathlib import Path

from ..errors import LaneError
from ..store.git import clean_environment
from ..store.lane import Lane
from ..text import printable
from .process import Processes
from .workspace import Workspace


class Bench:
    def __init__(self, lane: Lane) -> None:
        self.lane, self.objects = lane, lane.objects
        self.cache = cache = lane.cache()
        if cache.is_relative_to(lane.git.root):
            raise LaneError(
                f"workspaces would be made in {cache}, which is inside the repo",
                "set XDG_CACHE_HOME to a folder outside it",
            )
        shutil.copytree(Path(__file__).with_name("pysite"), cache / "pysite", dirs_exist_ok=True)
        roles = ("implement", "verify", "programs")
        # Setup in one workspace may install it, editable, for all of them.
        copies = [lane.git.root, *(cache / role / "tree" / lane.git.root.name for role in roles)]
        env = clean_environment() | {
            "LANE_PYTHON_ROOTS": "\n".join(f"{copy}/" for copy in copies),
            "LANE_PYTHONPATH": str(cache / "pysite"),
            # Or one module that already fails to import would keep every other test from running.
            "LANE_PYTEST_ADDOPTS": "--continue-on-collection-errors",
        }
        env.pop("OLDPWD", None)
        self.processes = Processes()
        # An implementer is only ever given the first.
        self.implement, self.verify, self.programs = (
            Workspace(cache / role, self.objects, self.processes, env) for role in roles
        )

    def logs(self, *names: str) -> Path:
        return self.lane.private.joinpath("logs", *names)

    def say(self, message: str) -> None:
        with contextlib.suppress(OSError):  # A closed terminal is no reason to lose work.
            print(time.strftime("%H:%M:%S ") + printable(message), flush=True)
