"""Makes Python import a workspace's code, even if the project is installed in editable mode.

An editable install points at the user's checkout, so a check would test that and not the
candidate. The engine puts this file on PYTHONPATH. It runs in whichever Python the project uses,
which may be older than the engine's, and it imports little, because it runs at every start.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The workspace, then each other place where a copy of the project may be, with a final slash.
WORKSPACE, *COPIES = os.environ.get("LANE_PYTHON_ROOTS", "").split("\n")
PREFIXES = [os.path.realpath(prefix) + os.sep for prefix in (sys.prefix, sys.base_prefix)]


def moved(path: str) -> str:
    """Where `path` is in the workspace, if it is project code in another copy."""
    real = os.path.realpath(path) + os.sep
    for copy in COPIES:
        if real.startswith(copy):
            # A virtualenv that merely lives in the checkout is no part of the project.
            installed = f"{os.sep}site-packages{os.sep}" in real[len(copy) - 1 :] or any(
                real.startswith(prefix) and len(prefix) > len(copy) for prefix in PREFIXES
            )
            if not installed:
                return os.path.normpath(os.path.join(WORKSPACE, real[len(copy) :]))
    return path


class Redirected:
    """Wraps the import hook of an editable install, and moves what it finds."""

    def __init__(self, finder: Any) -> None:
        self._finder = finder

    def __getattr__(self, name: str) -> Any:
        return getattr(self._finder, name)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec: ModuleSpec | None = self._finder.find_spec(name, path, target)
        if spec is None or not spec.has_location or not spec.origin:
            return spec
        origin = moved(spec.origin)
        if origin == spec.origin:
            return spec
        from importlib.util import spec_from_file_location

        return spec_from_file_location(name, origin) if os.path.exists(origin) else None


def redirect() -> None:
    here = os.path.dirname(__file__)
    # A relative entry is an import hook's placeholder, and no folder.
    sys.path[:] = [moved(e) if os.path.isabs(e) else e for e in sys.path if e != here]
    for index, finder in enumerate(sys.meta_path):
        if "editable" in getattr(finder, "__module__", "") and hasattr(finder, "find_spec"):
            sys.meta_path[index] = Redirected(finder)
    # This file hides the environment's own sitecustomize, so run that too.
    own = PathFinder.find_spec("sitecustomize")
    if own and own.loader:
        from importlib.util import module_from_spec

        own.loader.exec_module(module_from_spec(own))


if WORKSPACE and __name__ == "sitecustomize":
    redirect()
