"""What every lane starts from, kept as data."""

import tomllib
from pathlib import Path

from lane_writer.engine.store.formats import Json


def defaults(name: str) -> Json:
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8"))
