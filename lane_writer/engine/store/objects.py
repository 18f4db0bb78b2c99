"""Trees and commits as values: look up, compare, edit and write them without starting a process."""

import contextlib
import hashlib
import os
import re
import time
import zlib
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ..errors import LaneError
from .git import Git

FOLDER, FILE, PROGRAM, LINK, SUBMODULE = "40000", "100644", "100755", "120000", "160000"


class Entry(NamedTuple):
    mode: str
    oid: str

    @property
    def is_file(self) -> bool:
        return self.mode in (FILE, PROGRAM)


class Change(NamedTuple):
    path: str
    old: Entry | None
    new: Entry | None


class Commit(NamedTuple):
    oid: str
    tree: str
    parents: tuple[str, ...]
    message: str

    @property
    def is_a_lanes(self) -> bool:
        """Whether it says that an engine made it."""
        return "\nLane: " in self.message


def write_loose(store: Path, hash_name: str, kind: str, data: bytes) -> str:
    """Add an object to the folder `store`, in git's loose format."""
    raw = b"%s %d\0%s" % (kind.encode(), len(data), data)
    oid = hashlib.new(hash_name, raw).hexdigest()
    folder = f"{store}/{oid[:2]}"
    with contextlib.suppress(FileExistsError):
        os.mkdir(folder)
        os.chmod(folder, store.stat().st_mode)  # As open as a shared repository's other folders.
    draft = f"{folder}/tmp_obj_{os.urandom(8).hex()}"
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o444), "wb") as file:
        file.write(zlib.compress(raw, 1))
    os.replace(draft, f"{folder}/{oid[2:]}")
    return oid


class Objects:
    def __init__(self, git: Git) -> None:
        self.git = git
        self._store = git.common_dir / "objects"
        empty = hashlib.new(git.hash_name, b"tree 0\0")
        self.empty_tree = empty.hexdigest()
        self._row = re.compile(rb"0*(\d+) ([^\0]+)\0(.{%d})" % empty.digest_size, re.DOTALL)
        self.entries = lru_cache(maxsize=128)(self._entries)
        self.commit = lru_cache(maxsize=128)(self._commit)
        self._identity = ""

    def data(self, oid: str) -> bytes:
        found = self.git.read(oid)
        if found is None:
            raise LaneError(
                f"git object {oid} is missing",
                "in a shallow clone run `git fetch --unshallow`; otherwise run `git fsck`",
            )
        return found.data

    def find(self, tree: str, path: str) -> Entry | None:
        entry: Entry | None = Entry(FOLDER, tree)
        for name in filter(None, path.split("/")):
            entry = self._children(entry).get(name)
        return entry

    def file(self, tree: str, path: str) -> bytes | None:
        # A newline would be taken for the start of another request.
        found = None if "\n" in path else self.git.read(f"{tree}:{path}")
        return found.data if found and found.kind == "blob" else None

    def text(self, tree: str, path: str) -> str:
        """A file's text, or "" if there is none."""
        return (self.file(tree, path) or b"").decode(errors="replace")

    def content(self, entry: Entry | None) -> bytes:
        """The bytes of a plain file. Anything else has none."""
        return self.data(entry.oid) if entry and entry.is_file else b""

    def walk(self, old: str, new: str, prefix: str = "") -> Iterator[Change]:
        """Every entry that differs between two trees, folders included."""
        if old == new:
            return
        before, after = self.entries(old), self.entries(new)
        for name in sorted({name for name, _ in before.items() ^ after.items()}):
            was, now = before.get(name), after.get(name)
            yield Change(prefix + name, was, now)
            yield from self.walk(self._subtree(was), self._subtree(now), f"{prefix}{name}/")

    def diff(self, old: str, new: str) -> list[Change]:
        """Every file, link and submodule that differs. A rename is a deletion and an addition."""
        changes = []
        for path, *sides in self.walk(old, new):
            was, now = (None if side is None or side.mode == FOLDER else side for side in sides)
            if was != now:
                changes.append(Change(path, was, now))
        return changes

    def edit(self, tree: str, edits: Mapping[str, Entry | None]) -> str:
        """`tree` with each path set to an entry, or removed for None."""
        entries = dict(self.entries(tree))
        direct: dict[str, Entry | None] = {}
        nested: dict[str, dict[str, Entry | None]] = {}
        for path, entry in edits.items():
            name, _, rest = path.partition("/")
            if rest:
                nested.setdefault(name, {})[rest] = entry
            else:
                direct[name] = entry
        for name, inner in nested.items():
            start = self._subtree(direct.get(name, entries.get(name)))
            subtree = self.edit(start, inner)
            if subtree != self.empty_tree:
                direct[name] = Entry(FOLDER, subtree)
            elif start != self.empty_tree:
                direct[name] = None
        for name, entry in direct.items():
            if entry:
                entries[name] = entry
            else:
                entries.pop(name, None)
        return tree if entries == self.entries(tree) else self._write_tree(entries)

    def write_file(self, data: bytes) -> Entry:
        return Entry(FILE, self._write("blob", data))

    def write_commit(self, tree: str, parents: list[str], message: str) -> str:
        self._identity = self._identity or self.git.identity()
        stamp = f"{self._identity} {int(time.time())} {time.strftime('%z')}"
        lines = [f"tree {tree}", *(f"parent {parent}" for parent in parents)]
        lines += [f"author {stamp}", f"committer {stamp}", "", message, ""]
        return self._write("commit", "\n".join(lines).encode(errors="replace"))

    def _commit(self, oid: str) -> Commit:
        header, _, message = self.data(oid).decode(errors="replace").partition("\n\n")
        tree, *parents = re.findall(r"^(?:tree|parent) (\w+)$", header, re.MULTILINE)
        return Commit(oid, tree, tuple(parents), message)

    def _entries(self, tree: str) -> dict[str, Entry]:
        return {
            os.fsdecode(name): Entry(mode.decode(), oid.hex())
            for mode, name, oid in self._row.findall(self.data(tree))
        }

    def _subtree(self, entry: Entry | None) -> str:
        return entry.oid if entry and entry.mode == FOLDER else self.empty_tree

    def _children(self, entry: Entry | None) -> dict[str, Entry]:
        return self.entries(self._subtree(entry))

    def _write_tree(self, entries: dict[str, Entry]) -> str:
        # Git sorts a folder as if its name ended in a slash.
        rows = sorted(
            (os.fsencode(name) + b"/" * (mode == FOLDER), mode, oid)
            for name, (mode, oid) in entries.items()
        )
        data = b"".join(
            b"%s %s\0%s" % (mode.encode(), name.rstrip(b"/"), bytes.fromhex(oid))
            for name, mode, oid in rows
        )
        return self._write("tree", data)

    def _write(self, kind: str, data: bytes) -> str:
        return write_loose(self._store, self.git.hash_name, kind, data)
