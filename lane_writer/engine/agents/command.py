"""Any program as an agent. Its standard output is its answer."""

import os
from pathlib import Path

from ..places.process import tail
from ..store.formats import Json
from .base import Answer, Launch


def launch(route: Json, schema: Json | None) -> Launch:
    return Launch(list(route["command"]), {})


def answer(stdout: Path, code: int) -> Answer:
    return Answer(tail(stdout, 64_000), "usage limit" if code == os.EX_TEMPFAIL else None)
