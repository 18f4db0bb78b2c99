"""Reading a test runner's JUnit XML report."""

import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

_A_FILE = re.compile(r"\.(py|[cm]?[jt]sx?)$|::\[?(build|setup) failed\]?$|::TestMain$")
_DEFINES_TESTS = re.compile(r"(?m)^(await )?(test|it|describe|suite)\(")
_ASSERTS = re.compile(r"\bassert\b[.(]|\bexpect\(|\bthrow\b|[eE]qual\(")
_OUTCOMES = ("passed", "failed", "skipped")


class Report(NamedTuple):
    passed: frozenset[str]
    failed: frozenset[str]
    skipped: frozenset[str]
    messages: str  # The first failures, for a runner that prints nothing itself.

    def without_empty_files(self, text_of: Callable[[str], str]) -> "Report":
        """Node reports a file that ran no test as one test that passed, if only it exits 0."""
        named = (re.search(r"test::(.+\.[cm]?[jt]s)$", id) for id in self.passed)
        files = {found.string: text_of(found[1]) for found in named if found}
        cut_short = {id for id, text in files.items() if _DEFINES_TESTS.search(text)}
        empty = {id for id, text in files.items() if not _ASSERTS.search(text)}
        why = "".join(f"{id}: it exited before its tests ran\n" for id in sorted(cut_short))
        passed, failed = self.passed - cut_short - empty, self.failed | cut_short
        return Report(passed, failed, self.skipped, why + self.messages)

    def counts(self) -> dict[str, int]:
        return {outcome: len(getattr(self, outcome)) for outcome in _OUTCOMES}


def read_report(path: Path, qualify: Callable[[str], str]) -> Report | None:
    """The ids of the tests, each put through `qualify`. None if there is no readable report."""
    if path.is_symlink() or not path.is_file():
        return None
    found: dict[str, Counter[str]] = {outcome: Counter() for outcome in _OUTCOMES}
    messages = ""
    suites: list[str] = []
    try:
        for event, element in ElementTree.iterparse(path, ("start", "end")):
            if element.tag == "testsuite":
                suites = [*suites, element.get("name", "")] if event == "start" else suites[:-1]
            elif element.tag == "testcase" and event == "end":
                group = element.get("classname", "")
                if group == "test":  # Node gives every test this class, and nests its suites.
                    group = " > ".join(suites) or group
                id = qualify("::".join(filter(None, [group, element.get("name")])))
                found[_outcome({child.tag for child in element})][id] += 1
                failure = element.find("failure")
                if failure is not None and len(messages) < 3000:
                    messages += f"{id}: {(failure.text or failure.get('message', ''))[:1000]}\n"
                element.clear()
    except (OSError, ElementTree.ParseError):
        return None
    return Report(**{outcome: _numbered(ids) for outcome, ids in found.items()}, messages=messages)


def is_a_file(id: str) -> bool:
    """Whether an id stands for a whole file, as when the runner could not load it."""
    return "::" not in id or bool(_A_FILE.search(id))


def without_values(id: str) -> str:
    """An id, less the parameters that pytest adds to it."""
    return id.partition("[")[0]


def _outcome(tags: set[str]) -> str:
    if "skipped" in tags:  # Node's to-do tests may fail as well.
        return "skipped"
    return "failed" if tags & {"failure", "error"} else "passed"


def _numbered(ids: Counter[str]) -> frozenset[str]:
    """Tests in different files can share an id, and each must still count."""
    return frozenset(id + f" #{n + 1}" * (n > 0) for id, times in ids.items() for n in range(times))
