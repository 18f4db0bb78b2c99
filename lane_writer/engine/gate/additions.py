"""Telling new tests in an old file from an edit to the old ones.

This reads indentation, not a grammar, so it serves any language. It is not the only defence: the
old copy of the file is run as well.
"""

import re
from collections import Counter
from collections.abc import Iterator

_IMPORT = re.compile(r"\s*((import|from|use|using)\b|(const|let|var) .*\brequire\(|} from )")
_DEFINITION = re.compile(r"\s*(?:async )?(?:def|class|func|fn|function) +(\w+)")
_FUNCTION = re.compile(r"\s*(async )?(def|func|fn|function)\b|.*(=>|\bfunc(tion)?\b.*) *\{$")
_LEAVES = re.compile(r"\s*(if .*[:)] *\{? *)?(return|exit|continue|break|\w+\._?[eE]xit)\b")


def weakening(old: bytes, new: bytes) -> str | None:
    """How `new` does more than add to `old`, if it does. Imports may change freely."""
    before, after = _lines(old), _lines(new)
    remaining = iter(after)
    for line in before:
        if not _IMPORT.match(line) and line not in remaining:
            return f"the line `{line.strip()}` was changed or removed"

    was, now = Counter(_placed(before)), Counter(_placed(after))
    old_blocks = {(*blocks, line) for blocks, line in was} | {()}
    defined = {(blocks, name[1]) for blocks, line in was if (name := _DEFINITION.match(line))}
    for blocks, line in now - was:
        name = _DEFINITION.match(line)
        if name and (blocks, name[1]) in defined:
            return f"{name[1]} is defined again, which hides the old one"
        functions = [depth for depth, block in enumerate(blocks, 1) if _FUNCTION.match(block)]
        if _LEAVES.match(line) and blocks[: max(functions, default=0)] in old_blocks:
            return f"`{line.strip()}` would cut old tests short"
    for blocks, line in was - now:
        if not any(map(_IMPORT.match, (*blocks, line))):
            return f"the line `{line.strip()}` was moved into another block"
    return None


def _lines(data: bytes) -> list[str]:
    # Adding to a list puts a comma after its last item.
    lines = (line.rstrip().removesuffix(",") for line in data.decode(errors="replace").split("\n"))
    return [line for line in lines if line]


def _placed(lines: list[str]) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each line, with the lines that open the blocks around it."""
    blocks: list[tuple[int, str]] = []
    for line in lines:
        if line.lstrip().startswith(("#", "//")):
            continue
        # A closing bracket goes on with its block, as at the end of a long signature.
        indent = len(line) - len(line.lstrip()) + line.lstrip().startswith((")", "]", "}"))
        while blocks and blocks[-1][0] >= indent:
            blocks.pop()
        yield tuple(opener for _, opener in blocks), line
        if not line.lstrip().startswith((")", "]", "}")):
            blocks.append((indent, line))
