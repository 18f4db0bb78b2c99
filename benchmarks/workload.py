"""The peers' workload as a lane: task i creates out/i.txt containing i, and a script checks it."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

AGENT = '#!/bin/sh\ncat > /dev/null\necho "$LANE_TASK" > "out/$LANE_TASK.txt"\n'
GITCONFIG = "[user]\nname = Bench\nemail = bench@example.invalid\n[gc]\nauto = 0\n"


class Workload:
    """A scratch repo with a mission beside it, a scratch HOME, and a PATH with no agent on it."""

    def __init__(self, scratch: Path, tasks: int, files: int = 0, sandbox: str = "auto") -> None:
        self.repo, self.mission = scratch / "repo", scratch / "mission.yaml"
        self.env = {"PATH": os.defpath, "HOME": str(scratch / "home"), "GIT_CONFIG_NOSYSTEM": "1"}
        numbers = range(1, tasks + 1)
        mission = {
            "name": "bench",
            "mission": "Create the files.",
            "sandbox": sandbox,
            "agents": {"implementer": {"command": [str(scratch / "bin/agent")]}},
            "tasks": [
                {
                    "id": str(n),
                    "title": f"create out/{n}.txt containing {n}",
                    "scope": [f"out/{n}.txt"],
                    "checks": [{"run": f"sh tests/{n}.sh", "inputs": [f"out/{n}.txt"]}],
                }
                for n in numbers
            ],
        }
        contents = {
            "mission.yaml": json.dumps(mission, indent=1),
            "bin/agent": AGENT,
            "home/.gitconfig": GITCONFIG,
            "repo/protected.txt": "No task may change this file.\n",
            "repo/out/.keep": "",
            **{f"repo/tests/{n}.sh": f'[ "$(cat out/{n}.txt)" = {n} ]\n' for n in numbers},
            **{f"repo/filler/{n // 100}/{n}.txt": f"filler {n}\n" for n in range(files)},
        }
        for name, text in contents.items():
            (scratch / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch / name).write_text(text)
        (scratch / "bin/agent").chmod(0o755)
        self.timed("git", "init", "-q", "-b", "main")

    def commit(self) -> None:
        self.timed("git", "add", "-A")
        self.timed("git", "commit", "-qm", "start")
        self.timed("git", "repack", "-adq")

    def writer(self, *args: str | Path) -> float:
        return self.timed(sys.executable, "-m", "lane_writer", *args)

    def harness(self, *args: str) -> float:
        return self.timed(sys.executable, "lanes/bench/harness", *args)

    def timed(self, *argv: str | Path) -> float:
        """The wall seconds of a whole process, which must exit 0."""
        start = time.perf_counter()
        subprocess.run(argv, cwd=self.repo, env=self.env, stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - start
