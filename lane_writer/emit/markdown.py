"""Putting a user's text in a document. It always appears verbatim, and never acts as markup."""

import re

from lane_writer.engine.text import fenced, printable

_CODE_SPAN = re.compile(r"(?<![`\\])`[^`\n]+`(?!`)")
_MARKUP = re.compile(
    r"[<\\`|]|\][(:\[]|&#?\w+;|~~|\*.*\*|(?<![^\W_])_|\$.*\$"  # Inline.
    r"|^\s*([#>=+*~_\[-]|\d+[.)](\s|$))|^( {4}|\t)|#\s*$",  # At the start or end of a line.
    re.MULTILINE | re.DOTALL,
)


def code(text: str) -> str:
    """One line as a code span. Several lines go in a fence below."""
    text = printable(text.strip("\n"))
    if "\n" in text:
        return "\n" + fenced(text)
    ticks = "`" * max([1, *(len(run) + 1 for run in re.findall("`+", text))])
    pad = " " * (text.startswith(("`", " ")) or text.endswith(("`", " ")))
    return f"{ticks}{pad}{text}{pad}{ticks}"


def inline(text: str) -> str:
    """Text for a heading or a list item: as it is if that is safe, and otherwise as code."""
    line = " ".join(text.strip().splitlines())
    return printable(line) if _is_plain(printable(line)) else code(line)


def block(text: str) -> str:
    text = printable(text.strip("\n"))
    return text if _is_plain(text) else fenced(text)


def mermaid_label(text: str) -> str:
    """Mermaid reads `#35;` as a character, so nothing is left for it to take as syntax."""
    line = printable(" ".join(text.split()))
    return re.sub(r"[\"#%&;<>`\\$*_\[\]{}|]|:(?=\S)", lambda match: f"#{ord(match[0])};", line)


def _is_plain(text: str) -> bool:
    return not _MARKUP.search(_CODE_SPAN.sub("code", text))
