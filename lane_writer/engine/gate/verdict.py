"""What the judge answers."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from ..errors import LaneError
from ..text import fenced, one_line, some
from .results import Result
from .standing import Standing


class Undecided(LaneError):
    """The candidate can be neither landed nor blamed."""


class Finding(NamedTuple):
    summary: str
    output: str = ""


def failure(label: str, result: Result) -> Finding:
    return Finding(f"{label} {result.summary}", result.output)


class Verdict(NamedTuple):
    findings: Sequence[Finding]  # With none, the tree may land.
    own: Sequence[Result] = ()
    regression: Sequence[Result] = ()
    standing: Standing = Standing()  # The regression set on the candidate, if it may land.
    flaky: Sequence[str] = ()
    # Each test file that the agent added or extended: its blob before, and after.
    test_edits: Mapping[str, Sequence[str | None]] = MappingProxyType({})

    @property
    def reason(self) -> str:
        return one_line(some((finding.summary for finding in self.findings), 3), 1000)

    @property
    def evidence(self) -> str:
        """What a repair is told."""
        parts = [f"- {finding.summary}" for finding in self.findings[:50]]
        parts += [f"- and {len(self.findings) - 50} more"] * (len(self.findings) > 50)
        with_output = [finding for finding in self.findings if finding.output.strip()][:3]
        parts += [f"\n{found.summary}:\n{fenced(found.output[-4000:])}" for found in with_output]
        return "\n".join(parts)
