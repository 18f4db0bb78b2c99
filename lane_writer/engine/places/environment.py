"""The variables that agents, setup and checks run with."""

import os
from collections.abc import Mapping
from pathlib import Path


def environment_in(
    workspace: Path, inherited: Mapping[str, str], mission: Mapping[str, str], pysite: Path
) -> dict[str, str]:
    env = dict(inherited)
    for name, value in mission.items():
        # Values are literal, except that one may extend itself, as in `PATH: bin:$PATH`.
        itself = (f"${name}", f"${{{name}}}")
        env[name] = ":".join(env.get(name, "") if p in itself else p for p in value.split(":"))
    for name, separator, ours in (
        ("PYTHONPATH", os.pathsep, str(pysite)),
        ("LANE_PYTHON_ROOTS", "\n", str(workspace)),
        # Or one module that already fails to import would keep all the rest from running.
        ("PYTEST_ADDOPTS", " ", "--continue-on-collection-errors"),
    ):
        env[name] = separator.join(filter(None, [ours, env.get(name)]))
    return env | {"PWD": str(workspace), "GIT_CEILING_DIRECTORIES": str(workspace.parent)}
