"""A plain folder outside the repo, which the engine fills and snapshots through its own index."""

import json
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..errors import Exit, LaneError
from ..globs import literal, matches
from ..store.formats import digest
from ..store.git import GitError
from ..store.objects import Objects
from ..store.plan import Plan
from .process import Finished, Processes, tail
from .scratch_git import ScratchGit, remove

# A folder in which setup made more files than this is kept whole, like node_modules.
_MANY_FILES = 50


class SetupFailed(LaneError):
    def __init__(self, command: str, how: str, output: str) -> None:
        hint = "fix the `setup` command or what it needs, and run again"
        super().__init__(f"setup ({command}) {how}:\n{output.rstrip()}", hint, Exit.PERSON)


class Workspace:
    def __init__(
        self, home: Path, objects: Objects, processes: Processes, env: Mapping[str, str]
    ) -> None:
        self._home, self._objects, self._processes = home, objects, processes
        # Some tools name a project after its folder.
        self.path = home / "tree" / (objects.git.root.name or "repo")
        self._env = {**env, "PWD": str(self.path), "GIT_CEILING_DIRECTORIES": str(self.path.parent)}
        self._env["LANE_PYTHON_ROOTS"] = f"{self.path}\n{env['LANE_PYTHON_ROOTS']}"
        self._index = home / "index"
        self._record = home / "setup.json"
        self._scratch = ScratchGit(objects, home / "objects")
        self._user_ignores: bytes | None = None
        self._setup = json.loads(self._record.read_bytes()) if self._record.exists() else {}
        (home / "index.lock").unlink(
            missing_ok=True
        )  # A killed run's. This one has the lane's lock.

    def prepare(self, tree: str, plan: Plan) -> None:
        """Hold exactly `tree` and what setup made, with a new .git."""
        self.check_out(tree)
        if self._setup.get("of", "") != _setup_version(plan) and self._setup:
            self.discard()
            self.check_out(tree)
        self._new_git(tree, plan)
        if plan.setup and self._needs_setup(tree, plan):
            self._run_setup(tree, plan)
            self.check_out(tree)  # Setup may have rewritten a tracked file, such as a lock file.
            self._new_git(tree, plan)

    def check_out(self, tree: str) -> None:
        if not (self._intact() and self._index.exists()):
            self.discard()
        try:
            self._reset(tree)
        except GitError:  # Something there resists, such as a read-only folder.
            self.discard()
            self._reset(tree)
        for folder in self._setup.get("empty", ()):
            (self.path / folder).mkdir(parents=True, exist_ok=True)

    def restore(self, tree: str) -> None:
        """Make the tracked files those of `tree`, and leave the rest alone."""
        self._git("read-tree", "--reset", "-u", tree)

    def snapshot(self) -> str:
        """The tree of the files there now, less what is ignored."""
        if not self._intact():
            raise GitError("add", b"the workspace folder was removed or replaced")
        self._git("-c", f"core.excludesFile={self._home}/ignores", "add", "--all")
        return self._git("write-tree").decode().strip()

    def discard(self) -> None:
        remove(self._home)
        self._setup = {}
        self.path.mkdir(parents=True)

    def environment(self, plan: Plan) -> dict[str, str]:
        env = dict(self._env)
        for name, value in plan.env.items():
            # Values are literal, except that one may extend itself, as in `PATH: bin:$PATH`.
            inherited = os.environ.get(name, "")
            parts = (
                inherited if p in (f"${name}", f"${{{name}}}") else p for p in value.split(":")
            )
            env[name] = ":".join(parts)
        for name, separator in (("PYTHONPATH", os.pathsep), ("PYTEST_ADDOPTS", " ")):
            ours = env.pop(f"LANE_{name}")
            env[name] = separator.join(filter(None, [ours, env.get(name)]))
        return env

    def shell(self, command: str, plan: Plan, log: Path, seconds: float) -> Finished:
        argv, env = ["/bin/sh", "-c", command], self.environment(plan)
        return self._processes.run(argv, cwd=self.path, env=env, seconds=seconds, stdout=log)

    def output(self, log: Path) -> str:
        """The end of a log, with paths as they are in any copy of the repo."""
        return tail(log, 8000).replace(f"{self.path}/", "")

    def _intact(self) -> bool:
        # A link in the folder's place could lead git to clean the user's checkout.
        return self.path.is_dir() and os.path.realpath(self.path) == str(self.path)

    def _reset(self, tree: str) -> None:
        self.restore(tree)
        keep = (f"--exclude={pattern}" for pattern in self._setup.get("made", ()))
        self._git("clean", "-ffdxq", *keep)

    def _new_git(self, tree: str, plan: Plan) -> None:
        if self._user_ignores is None:
            self._user_ignores = self._objects.git.global_ignores()
        ours = [*plan.guards["litter"], *self._setup.get("made", ())]
        ignores = b"\n".join([self._user_ignores, *map(os.fsencode, ours), b""])
        (self._home / "ignores").write_bytes(ignores)
        self._scratch.create(self.path / ".git", tree, self._index, ignores)

    def _needs_setup(self, tree: str, plan: Plan) -> bool:
        last = self._setup.get("tree")
        if last is None or self._objects.git.read(last) is None:
            return True
        inputs = [*plan.guards["locks"], *map(literal, plan.commands[plan.setup].scripts)]
        return any(matches(inputs, change.path) for change in self._objects.diff(last, tree))

    def _run_setup(self, tree: str, plan: Plan) -> None:
        self._record.unlink(missing_ok=True)
        self._setup.pop("tree", None)
        log = self._home / "setup.log"
        seconds = max(plan.limits.agent_seconds, plan.limits.check_seconds)
        finished = self.shell(plan.setup, plan, log, seconds)
        if finished.code or finished.timed_out:
            how = "timed out" if finished.timed_out else f"exited {finished.code}"
            raise SetupFailed(plan.setup, how, self.output(log)[-2000:])
        # Bytecode that setup left beside the source could outlive an edit made in the same second.
        others = ("ls-files", "-z", "--others", "--exclude=__pycache__/")
        tops, files = (_names(self._git(*others, *more)) for more in (["--directory"], []))
        made, empty = _products(tops, files)
        self._setup = {"of": _setup_version(plan), "tree": tree, "made": made, "empty": empty}
        draft = self._record.with_suffix(".new")
        draft.write_text(json.dumps(self._setup))
        draft.replace(self._record)

    def _git(self, *args: str) -> bytes:
        git = self._objects.git
        env = {
            "GIT_DIR": str(git.git_dir),
            "GIT_WORK_TREE": str(self.path),
            "GIT_INDEX_FILE": str(self._index),
        }
        # The checkout's file system may lack modes and links; this one is the engine's choice.
        settings = ("-c", "core.fileMode=true", "-c", "core.symlinks=true")
        return git.run(*settings, *args, cwd=self.path, env=env)


def _setup_version(plan: Plan) -> str:
    return digest([plan.setup, plan.env]) if plan.setup else ""


def _names(listing: bytes) -> list[str]:
    return [os.fsdecode(name) for name in listing.split(b"\0") if name]


def _products(tops: Sequence[str], files: Sequence[str]) -> tuple[list[str], list[str]]:
    """Patterns for what setup made, and its empty folders.

    A folder that setup only started, as with `mkdir out`, must stay open to the agent's files.
    """
    inside: dict[str, list[str]] = defaultdict(list)
    folders = {top for top in tops if top.endswith("/")}
    for file in files:
        above = (file[: index + 1] for index, letter in enumerate(file) if letter == "/")
        inside[next((folder for folder in above if folder in folders), file)].append(file)
    made = [[top] if len(found) > _MANY_FILES else found for top, found in inside.items()]
    return [literal(path) for paths in made for path in paths], sorted(folders - inside.keys())
