"""Entry point of `python3 lanes/<name>/harness`."""

import importlib
import os
import sys
from importlib.machinery import FileFinder, SourceFileLoader
from types import CodeType

HERE = os.path.dirname(os.path.abspath(__file__))


class TidyLoader(SourceFileLoader):
    """Keeps the engine's bytecode in the user's cache, and out of their checkout."""

    def get_code(self, fullname: str) -> "CodeType | None":
        cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        usual, sys.pycache_prefix = sys.pycache_prefix, f"{cache}/lane-writer/bytecode"
        try:
            return super().get_code(fullname)
        finally:
            sys.pycache_prefix = usual


def find_engine(folder: str) -> FileFinder:
    if not f"{folder}/".startswith(f"{HERE}/") and folder != os.path.dirname(HERE):
        raise ImportError
    return FileFinder(folder, (TidyLoader, [".py"]))


def main() -> int:
    if sys.hexversion < 0x030B0000:
        sys.stderr.write("error: this lane needs Python 3.11 or newer\n")
        return 2
    try:  # Python cached this one file before any of it ran.
        os.unlink(f"{HERE}/__pycache__/__main__.{sys.implementation.cache_tag}.pyc")
        os.rmdir(f"{HERE}/__pycache__")
    except OSError:
        pass

    # Import this folder as a package, and leave nothing of the lane on the search path.
    lane, package = os.path.split(HERE)
    sys.path_hooks.insert(0, find_engine)
    sys.path_importer_cache.pop(HERE, None)
    sys.path[0] = lane
    importlib.import_module(package)
    del sys.path[0]
    code: int = importlib.import_module(f"{package}.cli").main(lane, sys.argv[1:])
    return code


if __name__ == "__main__":
    sys.exit(main())
