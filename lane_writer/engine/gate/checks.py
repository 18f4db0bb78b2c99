"""Running checks on a tree."""

import re
import shlex
from collections.abc import Container, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from ..globs import matches
from ..places.bench import Bench
from ..store.formats import Json
from ..store.objects import Objects
from ..store.plan import Check, Plan
from ..text import one_line, some
from .junit import Report, read_report

_COMMAND_BYTES = 100_000  # Linux allows one argument 128 KiB.
_NOT_FOUND = re.compile(r"([^\s:'‘]+)['’]?: (?:(?:command )?not found|No such file)")  # noqa: RUF001
_NO_MODULE = re.compile(r"^\S*python[\d.]*: No module named (\w+)$", re.MULTILINE)
_FAILED_TEST = re.compile(r"^\s*(?:FAILED|ERROR:?|FAIL:?|--- FAIL:|not ok \d+ -) +(\S.*)", re.M)


class Result(NamedTuple):
    checks: Sequence[Check]  # Several, when they shared one call of the test runner.
    # Only "fail" is evidence against the code. The last two are no evidence either way.
    outcome: Literal["pass", "fail", "timeout", "missing"]
    why: str = ""
    output: str = ""
    report: Report | None = None
    seconds: float = 0

    @property
    def passed(self) -> bool:
        return self.outcome == "pass"

    @property
    def name(self) -> str:
        first, *rest = self.checks
        return some([first.name, *(check.target for check in rest)], 3)

    @property
    def summary(self) -> str:
        return one_line(f"{one_line(self.name, 160)} ({self.why})", 700)

    def record(self) -> Json:
        names = [check.name for check in self.checks]
        return {"checks": names, "outcome": self.outcome, "seconds": self.seconds}


def is_gone(objects: Objects, check: Check, tree: str) -> bool:
    """Whether a `test` check names a file or folder that is not there.

    A bare or dotted word may be a module or a filter, which only the runner can look up.
    """
    is_path = check.kind == "test" and re.search(r"/|\.[a-z]{1,3}$", check.path)
    return bool(is_path) and objects.find(tree, check.path) is None


class Trial:
    """Checks on one tree. Equal commands run once, and only a command needs the workspace."""

    def __init__(self, bench: Bench, plan: Plan, tree: str, logs: Path) -> None:
        self._bench, self._plan, self._tree, self._logs = bench, plan, tree, logs
        self._ran: dict[str, Result] = {}

    def run(self, checks: Iterable[Check], alone: Container[str] = ()) -> list[Result]:
        """Run checks in order, with the `test` checks last and merged, but for those `alone`."""
        results, tests = [], []
        for check in {check.name: check for check in checks}.values():
            if check.kind == "run":
                results.append(self._command([check], check.target))
            elif check.kind != "test":
                results.append(self._inspect(check))
            elif is_gone(self._bench.objects, check, self._tree):
                results.append(Result([check], "fail", f"{check.path} does not exist"))
            elif check.name in alone:
                results.append(self._test([check]))
            else:
                tests.append(check)
        return results + [self._test(batch) for batch in self._batches(tests)]

    def _inspect(self, check: Check) -> Result:
        """Look in the tree itself: a file that is ignored, or made by a check, will not land."""
        found = self._bench.objects.git.read(f"{self._tree}:{check.path}")
        if found is None:
            return Result([check], "fail", "it does not exist, or git ignores it")
        if check.kind == "exists":
            return Result([check], "pass")
        if found.kind != "blob":
            return Result([check], "fail", "it is not a file")
        has = check.text.encode() in found.data or check.text.encode() in _with_lf(found.data)
        if has == (check.kind == "contains"):
            return Result([check], "pass")
        return Result([check], "fail", "the text is there" if has else "the text is not there")

    def _batches(self, tests: list[Check]) -> Iterator[list[Check]]:
        # Given a folder and a file in it, a runner may go by the folder alone, and skip a file
        # whose name it would not have picked itself.
        folders = {check.path for check in tests}
        odd = {
            check.name
            for check in tests
            if _inside(check.path, folders) and not self._is_test_module(check.path)
        }
        for group in ([c for c in tests if c.name not in odd], [c for c in tests if c.name in odd]):
            batch: list[Check] = []
            size = 0
            for check in group:
                size += len(shlex.quote(check.target).encode()) + 1
                batch.append(check)
                if size > _COMMAND_BYTES:
                    yield batch
                    batch, size = [], 0
            if batch:
                yield batch

    def _is_test_module(self, path: str) -> bool:
        return matches(self._plan.guards["test_modules"], path)

    def _test(self, checks: list[Check]) -> Result:
        folders = {check.path for check in checks}
        targets = (check.target for check in checks if not _inside(check.path, folders))
        command = self._plan.test_command.replace("{files}", shlex.join(targets))
        return self._command(checks, command)

    def _command(self, checks: list[Check], command: str) -> Result:
        if command not in self._ran:
            self._ran[command] = self._execute(checks, command)
        return self._ran[command]._replace(checks=checks)

    def _execute(self, checks: list[Check], command: str) -> Result:
        workspace, limit = self._bench.verify, self._plan.limits.check_seconds
        if not self._ran:
            workspace.prepare(self._tree, self._plan)
        log = self._logs.with_name(f"{self._logs.name}-{len(self._ran) + 1}.log")
        junit = workspace.path.with_name("report.xml")
        reports = checks[0].kind == "test" and "{junit}" in self._plan.test_command
        if reports:
            junit.unlink(missing_ok=True)
            command = command.replace("{junit}", shlex.quote(str(junit)))
        finished = workspace.shell(command, self._plan, log, limit)
        output = workspace.output(log)
        report = read_report(junit) if reports else None
        result = Result(checks, "fail", "", output, report, finished.seconds)
        if finished.timed_out:
            return result._replace(outcome="timeout", why=f"timed out after {limit:g} s")
        if report and report.failed:
            return result._replace(why="failed: " + some(sorted(report.failed)))
        if finished.code:
            if program := self._missing_program(checks[0], finished.code, output):
                return result._replace(outcome="missing", why=f"{program} is not installed")
            return result._replace(why=_explain(finished.code, output))
        if reports and not (report and report.passed):
            return result._replace(why="no test ran" if report else "it wrote no JUnit report")
        return result._replace(outcome="pass")

    def _missing_program(self, check: Check, code: int, output: str) -> str | None:
        """The program that kept a check from running. One of the project's own is the work."""
        module = _NO_MODULE.search(output)
        if module and module[1] in self._plan.guards["python_tools"]:
            return module[1]
        if code != 127:
            return None
        names = _NOT_FOUND.findall(output)
        name = names[-1] if names else self._plan.commands[self._plan.command_of(check)].program
        ours = (
            "/" in name
            and not name.startswith("/")
            and not matches(self._plan.guards["litter"], name)
        )
        return None if ours else name or "a program that it starts"


def _with_lf(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n")


def _inside(path: str, folders: Container[str]) -> bool:
    return any(path[:index] in folders for index, letter in enumerate(path) if letter == "/")


def _explain(code: int, output: str) -> str:
    """Name the failing tests if the output does, and else quote its last line."""
    if tests := [line.partition(" - ")[0] for line in _FAILED_TEST.findall(output)]:
        return "failed: " + some(dict.fromkeys(tests))
    last = output.strip().rpartition("\n")[2]
    return f"exit {code}" + (f": {one_line(last, 200)}" if last else "")
