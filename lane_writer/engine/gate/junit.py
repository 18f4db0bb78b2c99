"""Reading a test runner's JUnit XML report."""

from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree


class Report(NamedTuple):
    passed: frozenset[str]
    failed: frozenset[str]


def read_report(path: Path) -> Report | None:
    """The ids of the tests that passed and failed. None if there is no readable report."""
    passed, failed = set(), set()
    try:
        for _, element in ElementTree.iterparse(path):
            if element.tag == "testcase":
                id = "::".join(filter(None, [element.get("classname"), element.get("name")]))
                tags = {child.tag for child in element}
                if tags & {"failure", "error"}:
                    failed.add(id)
                elif "skipped" not in tags:
                    passed.add(id)
                element.clear()
    except (OSError, ElementTree.ParseError):
        return None
    return Report(frozenset(passed - failed), frozenset(failed))
