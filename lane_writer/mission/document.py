"""A YAML file as plain data that remembers its lines.

Every scalar stays the text that was typed, so `id: 1.10` and `title: no` mean what they say; the
schema turns text into a number where it wants one. Edits replace single values in the text, so
comments and layout are kept to the byte.
"""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from .problems import BadMission, Flaw, Location, Problem, quoted

MAX_BYTES = 32 * 2**20
MAX_DEPTH = 20
MAX_VALUES = 2_000_000  # With aliases expanded. A task has 20 to 50.
MAX_TEXT = 2 * MAX_BYTES  # Characters, with aliases expanded.

QUOTE_IT = "put the text in quotes if it holds ': ' or ' #', or starts with one of { [ * & ! % @ `"
_SLIPS = {
    r"^ *\t": "indent with spaces, not tabs",
    r"^```": "remove the ``` lines around the YAML",
    "\u00a0": "replace the no-break space on or above this line with a plain one",
}
_NUMBER_SIGN = re.compile(r" (#\d+)")  # As in `title: Fix #12`.


@dataclass(slots=True)
class Node:
    value: Any  # Text, None, or a list or dict of such values.
    line: int
    children: Any = None  # The nodes of a list or a dict, under the same indexes or keys.
    span: tuple[int, int, str | None] = (0, 0, None)  # Its place in the text, and its anchor.
    values: int = 1
    characters: int = 0


class Document:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.problems: list[Problem] = []
        self._added_name: str | None = None
        self.text = self._read()
        self._load()

    @property
    def name(self) -> str | None:
        name = self.root.value.get("name") if isinstance(self.root.value, dict) else None
        return name if isinstance(name, str) else None

    def set_name(self, name: str) -> None:
        """Replace the name. One that was missing is added by `edited`, so no line moves yet."""
        if self.name is not None:
            self.text = self.edited({("name",): name})
            self._load()
        elif isinstance(self.root.value, dict) and "name" not in self.root.value:
            self.root.value["name"] = self._added_name = name

    def place(self, flaw: Flaw) -> Problem:
        return Problem(str(self.path), self._node(flaw.where).line, flaw.cause, flaw.next)

    def edited(self, values: Mapping[Location, str]) -> str:
        """The text, with the scalars at these places replaced."""
        spans = {self._node(where).span: value for where, value in values.items()}
        pieces, position = [], 0
        for (start, end, anchor), value in sorted(spans.items()):
            plain = self.text[start] != '"' and re.fullmatch(r"[\w./][\w./-]*", value)
            scalar = value if plain and value != "null" else json.dumps(value)
            newline = "\n" * self.text[start:end].endswith("\n")  # A block scalar's span has it.
            pieces += [self.text[position:start], f"&{anchor} " if anchor else "", scalar, newline]
            position = end
        text = "".join([*pieces, self.text[position:]])
        if self._added_name:
            start = self.root.span[0]
            flow = text[start] == "{"
            entry = f'"name": "{self._added_name}", ' if flow else f"name: {self._added_name}\n"
            indent = "" if flow else text[text.rfind("\n", 0, start) + 1 : start]
            text = text[: start + flow] + entry + indent + text[start + flow :]
        return text

    def _node(self, where: Location) -> Node:
        """The node at a place, or the nearest one above it."""
        node = self.root
        for step in where:
            if isinstance(node.children, dict) and step in node.children:
                node = node.children[step]
            elif isinstance(node.children, list) and isinstance(step, int):
                node = node.children[step] if step < len(node.children) else node
        return node

    def _read(self) -> str:
        try:
            if self.path.stat().st_size > MAX_BYTES:
                self._refuse(1, f"the file is over the limit of {MAX_BYTES >> 20} MB", "split it")
            return self.path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError as error:
            line = error.object[: error.start].count(b"\n") + 1
            self._refuse(line, "the file is not UTF-8 text", "save it as UTF-8")
        except OSError as error:
            self._refuse(1, f"the file cannot be read: {error.strerror}", "check its path")

    def _load(self) -> None:
        try:
            self.root = self._parse(pure=False)
        except YAMLError:
            # The C parser is many times faster, but refuses some valid YAML, such as `[a.py::b]`.
            try:
                self.root = self._parse(pure=True)
            except YAMLError as error:
                self._refuse_syntax(error)

    def _parse(self, pure: bool) -> Node:
        self.problems.clear()
        self._anchors: dict[str, Node] = {}
        self._values = self._characters = 0
        stream = YAML(typ="base", pure=pure).parse(self.text)
        roots = [self._build(e, stream, 0) for e in stream if isinstance(e, events.NodeEvent)]
        roots = [root for root in roots if root.value is not None]
        if len(roots) > 1:
            self._refuse(roots[1].line, "a second YAML document starts here", "remove the `---`")
        return roots[0] if roots else Node(None, 1)

    def _build(self, event: Any, stream: Iterator[Any], depth: int) -> Node:
        line = event.start_mark.line + 1
        values, characters = self._values, self._characters
        if isinstance(event, events.AliasEvent):
            if event.anchor not in self._anchors:
                self._refuse(line, f"*{event.anchor} is not an anchor defined above", QUOTE_IT)
            node = self._anchors[event.anchor]
            self._spend(line, node.values, node.characters)
            return Node(node.value, line, node.children, node.span, node.values, node.characters)
        if event.tag and not str(event.tag).startswith(("tag:yaml.org,2002:str", "!!str")):
            cause = f"YAML reads {quoted(event.tag)} as a tag, and missions have none"
            self.problems.append(Problem(str(self.path), line, cause, QUOTE_IT))
        if isinstance(event, events.ScalarEvent):
            self._spend(line, 1, len(event.value))
            span = (event.start_mark.index, event.end_mark.index, event.anchor)
            node = Node(self._scalar(event, line), line, None, span)
        elif depth >= MAX_DEPTH:
            self._refuse(line, f"nesting is over the limit of {MAX_DEPTH} levels", "flatten it")
        else:
            self._spend(line, 1, 0)
            items = []
            while not isinstance(inner := next(stream), events.CollectionEndEvent):
                items.append(self._build(inner, stream, depth + 1))
            if isinstance(event, events.SequenceStartEvent):
                node = Node([item.value for item in items], line, items)
            else:
                node = self._mapping(items, line)
                node.span = (event.start_mark.index, event.end_mark.index, None)
        node.values, node.characters = self._values - values, self._characters - characters
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _scalar(self, event: Any, line: int) -> str | None:
        text: str = event.value
        if not event.style:
            if cut := _NUMBER_SIGN.match(self.text, event.end_mark.index):
                cause = f"YAML takes {quoted(cut[1])} and all after it for a comment"
                next_step = "put the text in quotes, or a space after the # of a comment"
                self.problems.append(Problem(str(self.path), line, cause, next_step))
            return None if text in ("", "~", "null") else text
        if event.style == '"':
            if "\0" in text:
                self._refuse(line, "the text holds a NUL character", "remove it")
            # JSON writes an emoji as two escapes, which have to be joined.
            return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return text

    def _mapping(self, items: list[Node], line: int) -> Node:
        children: dict[str, Node] = {}
        merged: dict[str, Node] = {}
        for key, node in zip(items[::2], items[1::2], strict=True):
            if key.value == "<<":
                for source in node.children if isinstance(node.value, list) else [node]:
                    if not isinstance(source.value, dict):
                        self._refuse(key.line, "`<<` can only merge mappings", "check the alias")
                    merged = source.children | merged
                continue
            name = key.value if isinstance(key.value, str) else "{...}"
            if name in children:
                cause = f"{quoted(name)} is given twice; the first is on line {children[name].line}"
                next_step = "remove one, or start a new list item with `- `"
                self.problems.append(Problem(str(self.path), key.line, cause, next_step))
            else:
                node.line = key.line
                children[name] = node
        children = merged | children
        return Node({name: node.value for name, node in children.items()}, line, children)

    def _spend(self, line: int, values: int, characters: int) -> None:
        self._values += values
        self._characters += characters
        if self._values > MAX_VALUES or self._characters > MAX_TEXT:
            limits = f"{MAX_VALUES:,} values or {MAX_TEXT >> 20} MB of text"
            cause = f"with its aliases expanded, the mission is over the limit of {limits}"
            self._refuse(line, cause, "use fewer nested aliases, or split the mission")

    def _refuse_syntax(self, error: YAMLError) -> NoReturn:
        if isinstance(error, MarkedYAMLError) and error.problem_mark:
            line, cause = error.problem_mark.line + 1, str(error.problem)
            if error.context_mark and error.context_mark.line + 1 != line:
                cause += f", {error.context} from line {error.context_mark.line + 1}"
        else:
            line = self.text.count("\n", 0, getattr(error, "position", 0)) + 1
            cause = str(error).partition("\n")[0]
        next_step = f"check the indent, and {QUOTE_IT}"
        nearby = "\n".join(self.text.split("\n", line)[max(line - 2, 0) : line])
        for sign, advice in _SLIPS.items():
            next_step = advice if re.search(sign, nearby, re.MULTILINE) else next_step
        self._refuse(line, f"this is not valid YAML: {cause}", next_step)

    def _refuse(self, line: int, cause: str, next_step: str) -> NoReturn:
        raise BadMission([*self.problems, Problem(str(self.path), line, cause, next_step)])
