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
_ASSERTS = re.compile(r"assert|expect|raises|throws|should|\bif\b", re.IGNORECASE)
_COMMENT = re.compile(r"\s*(#(?![\[!])|//)")
_OPENING_DOCSTRING = re.compile(r'\A\s*""".*?"""', re.DOTALL)
_SIGNATURE = re.compile(r"^(\s*def \w+)\([^()=]*\)( *-> *None)?:$")
_MOST_GROWN_LINES = 50  # Each is compared with every new line.


def weakening(old: bytes, new: bytes) -> str | None:
    """How `new` does more than add to `old`, if it does. Imports and comments may change freely."""
    before = _lines(old)
    after = _ungrown(before, _lines(new))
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
    """The lines of code, less what a formatter, a type hint or one more fixture would change."""
    text = _OPENING_DOCSTRING.sub("", data.decode(errors="replace")).replace("'", '"')
    lines = (line.rstrip().rstrip(",;") for line in text.split("\n") if not _COMMENT.match(line))
    return [_SIGNATURE.sub(r"\1():", line) for line in lines if line]


def _ungrown(before: list[str], after: list[str]) -> list[str]:
    """`after`, with each one-line list that gained items put back as it was."""
    added = Counter(after) - Counter(before)
    gone = [line for line in Counter(before) - Counter(after) if not _ASSERTS.search(line)]
    grown = {
        new: old for old in gone[:_MOST_GROWN_LINES] for new in added if _gained_items(old, new)
    }
    return [grown.get(line, line) for line in after]


def _gained_items(old: str, new: str) -> bool:
    shared = next(
        (n for n, pair in enumerate(zip(old, new, strict=False)) if len(set(pair)) > 1), len(old)
    )
    # Where the insertion starts is ambiguous if it begins as the text after it does.
    for start in range(shared, max(shared - 80, 0), -1) if len(new) > len(old) else ():
        items = new[start : start + len(new) - len(old)].strip()
        if new.endswith(old[start:]) and "," in (items[:1], items[-1:]):
            balanced = all(items.count(a) == items.count(b) for a, b in ("()", "[]", "{}"))
            if balanced and re.search(r"\[|= *\{|return \{", old[:start]):
                return True
    return False


def _placed(lines: list[str]) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each line, with the lines that open the blocks around it."""
    blocks: list[tuple[int, str]] = []
    for line in lines:
        # A closing bracket goes on with its block, as at the end of a long signature.
        closes = line.lstrip().startswith((")", "]", "}"))
        indent = len(line) - len(line.lstrip()) + closes
        while blocks and blocks[-1][0] >= indent:
            blocks.pop()
        yield tuple(opener for _, opener in blocks), line
        if not closes:
            blocks.append((indent, line))
