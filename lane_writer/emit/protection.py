"""What a lane protects: the defaults, and whatever its own checks turn out to rest on."""

import contextlib
import json
import posixpath
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from lane_writer.engine.globs import is_under, literal, matches
from lane_writer.engine.store.formats import Json
from lane_writer.engine.store.plan import Check, Command
from lane_writer.mission.schema import Mission

from .defaults import defaults
from .shell import analyse

_PACKAGE_MANAGER = re.compile(r"\b(?:npm|pnpm|yarn|bun|run-[sp]|npm-run-all) +([^&|;\n]+)")
# A script runs both other checks and the program under test. Only the name tells them apart.
_NAMED_LIKE_A_CHECK = re.compile(r"(?i)test|check|smoke|e2e|lint|verify|assert|\bci\b")
_SOURCE_FOLDER = re.compile(r"(^|/)(src|lib|app|apps|pkg|packages|internal|cmd|crates)(/|$)")
# `pip install .` copies the code, where `pip install -e .` only points at it.
_COPIES_PROJECT = re.compile(
    r"""\bpip3? +install\b[^&|;\n]*(?<!-e)(?<!--editable) ['"]?\.(?![\w.])"""
)
_LONGEST_SCRIPT = 200_000


class Protection:
    def __init__(self, repo: Path, laid_files: set[str]) -> None:
        self._repo, self._laid = repo, laid_files
        self._guards = defaults("guards")
        self._scripts: set[str] = set()
        self._package_scripts: set[tuple[str, str]] = set()
        self._tests: dict[str, Check] = {}

    def add_scripts(self, paths: Iterable[str]) -> None:
        self._scripts.update(map(posixpath.normpath, paths))

    def add_check(self, check: Check, text: str, command: Command) -> list[str]:
        """Take in a check. Returns the scripts that its command executes."""
        if check.kind == "test":
            self._tests[check.path] = check
        scripts = [posixpath.join(check.folder, script) for script in command.scripts]
        moved = re.match(r"cd +([\w./-]+) *&&", text)
        self._follow(posixpath.join(check.folder, moved[1] if moved else ""), text, scripts)
        return scripts

    def is_test_module(self, path: str) -> bool:
        return matches(self._guards["test_modules"], posixpath.normpath(path))

    def package_script(self, folder: str, name: str) -> str:
        with contextlib.suppress(ValueError, KeyError, TypeError):
            return str(json.loads(self._read(f"{folder or '.'}/package.json"))["scripts"][name])
        return ""

    def guards(self, mission: Mission) -> Json:
        guards = self._guards
        guards["tests"] += [*guards["test_modules"], *map(literal, self._folders_of_tests())]
        guards["extensible"] += guards["code"]
        guards["scripts"] = sorted(self._scripts)
        guards["named_tests"] = sorted(self._tests)
        names = sorted({name for _, name in self._package_scripts})
        guards["manifests"]["package.json"] += [["scripts", name] for name in names]
        if _COPIES_PROJECT.search(mission.setup or ""):
            guards["setup_inputs"] = ["*"]
        # Where Python looks for modules before it looks in its own library.
        roots = {"", "src", "test", "tests", *mission.env.get("PYTHONPATH", "").split(":")}
        roots = {
            posixpath.join(folder, root)
            for folder in {"", *mission.commands.test}
            for root in roots
        }
        roots |= {posixpath.dirname(script) for script in self._scripts if script.endswith(".py")}
        guards["import_roots"] = sorted(
            {f"{posixpath.normpath(r)}/".removeprefix("./") for r in roots}
        )
        return guards

    def _follow(self, folder: str, text: str, scripts: Iterable[str]) -> None:
        """Protect these scripts, and the checks that they and package.json run in turn."""
        inner = list(self._package_commands(folder, text))
        for script in map(posixpath.normpath, scripts):
            if script not in self._scripts:
                self._scripts.add(script)
                inner += self._shell_lines(script)
        for line in inner:
            found = (posixpath.join(folder, script) for script in analyse(line).scripts)
            self._follow(folder, line, filter(self._is_another_check, found))

    def _is_another_check(self, path: str) -> bool:
        # Test files are protected already, and in a way that lets them be added to.
        return bool(_NAMED_LIKE_A_CHECK.search(path)) and not self.is_test_module(path)

    def _package_commands(self, folder: str, text: str) -> Iterator[str]:
        # Any word may be the script's name, since options and their values come in any order.
        words = (word for args in _PACKAGE_MANAGER.findall(text) for word in args.split())
        plain = (word for word in words if re.fullmatch(r"\w[\w:.-]*", word) and word != "run")
        for name in (hook + word for word in plain for hook in ("", "pre", "post")):
            if (folder, name) not in self._package_scripts:
                self._package_scripts.add((folder, name))
                yield self.package_script(folder, name)

    def _shell_lines(self, script: str) -> list[str]:
        text = self._read(script)
        if posixpath.basename(script).lower().endswith("makefile"):
            return re.findall(r"(?m)^(?:\t|[^\s:=]+:.*?;)[@+\- ]*(.+)", text)
        return text.splitlines() if script.endswith(".sh") or re.match(r"#!.*sh\b", text) else []

    def _folders_of_tests(self) -> Iterator[str]:
        """The folders that checks name, in which no file is a test by its name. All there are."""
        for path, check in self._tests.items():
            is_project = path == check.folder or check.target.endswith("...")
            if is_project or _SOURCE_FOLDER.search(path) or not (self._repo / path).is_dir():
                continue
            found = (
                file.relative_to(self._repo).as_posix() for file in (self._repo / path).rglob("*")
            )
            laid = (file for file in self._laid if is_under(file, path))
            if not any(self.is_test_module(file) for files in (found, laid) for file in files):
                yield path

    def _read(self, path: str) -> str:
        file = self._repo / path
        small = file.is_file() and file.stat().st_size <= _LONGEST_SCRIPT
        return file.read_text(encoding="utf-8-sig", errors="replace") if small else ""
