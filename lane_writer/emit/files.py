"""Where a mission's given and hidden files are stored in its lane."""

import re
from itertools import product
from pathlib import Path

from lane_writer.engine.store.sources import FILES, content_hash, stored_hashes
from lane_writer.mission.load import Source
from lane_writer.mission.problems import Location

# pytest, Go and mypy stay out of dot folders. Git and JavaScript's tools do not, so the files that
# they would act on are stored with this suffix, which comes off when they are laid over the repo.
SHIELD = ".lane"
_NEEDS_SHIELD = re.compile(r"(\.[cm]?[jt]sx?|\.snap|(^|/)(package\.json|\.git\w+)|\.lane)$")


class StoredFiles:
    def __init__(self, source: Source, lane: Path) -> None:
        """Decide the layout. Folders that are already in the lane's .files stay where they are."""
        self.copies: dict[str, Path] = {}  # Path in the lane: the file to copy there.
        self.edits: dict[Location, str] = {}  # The keys of mission.yaml to point at the copies.
        # By task and key, path in the repo: path in the lane.
        self.of: dict[tuple[str, str], dict[str, str]] = {}
        self.hidden_originals: set[Path] = set()
        homes: dict[Path, str] = {}
        lane = lane.resolve()
        for (index, task), key in product(enumerate(source.mission.tasks), ("given", "hidden")):
            if not (written := getattr(task, key)):
                continue
            folder = source.folders.resolve(written)
            files = source.folders.files[folder]
            if folder.is_relative_to(lane / FILES):
                home = folder.relative_to(lane).as_posix()
                stored = {name.removesuffix(SHIELD): f"{home}/{name}" for name in files}
            else:
                home = homes.setdefault(folder, _unused(lane, f"{FILES}/{task.id}/{key}"))
                stored = {name: f"{home}/{_shielded(name)}" for name in files}
                self.copies |= {stored[name]: path for name, path in files.items()}
                self.hidden_originals.update([folder] * (key == "hidden"))
            if written.rstrip("/") != home:
                self.edits["tasks", index, key] = home
            self.of[task.id, key] = dict(sorted(stored.items()))
        copied = {name: content_hash(path) for name, path in self.copies.items()}
        self.hashes = stored_hashes(lane) | copied


def _shielded(name: str) -> str:
    return name + SHIELD * bool(_NEEDS_SHIELD.search(name))


def _unused(lane: Path, home: str) -> str:
    candidate, number = home, 1
    while (lane / candidate).exists():
        number += 1
        candidate = f"{home}-{number}"
    return candidate
