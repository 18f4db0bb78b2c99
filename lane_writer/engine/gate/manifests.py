"""A manifest holds both dependencies, which a task may change, and the test runner's settings."""

import configparser
import json
import re
import tomllib
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase


def changed_sections(
    path: str, old: bytes, new: bytes, sections: Sequence[Sequence[str]]
) -> Iterator[tuple[str, bool]]:
    """Each of `sections` (paths of key patterns) that differs, and whether it was there before."""
    before, after = _parse(path, old), _parse(path, new)
    for keys in sections:
        was, now = dict(_select(before, keys)), dict(_select(after, keys))
        for name in sorted(was.keys() | now.keys()):
            if was.get(name) != now.get(name):
                yield name, name in was


def _parse(path: str, data: bytes) -> object:
    """The settings that a runner could read. It reads none from a file that does not parse."""
    try:
        text = data.decode("utf-8-sig")
        if path.endswith(".toml"):
            return tomllib.loads(text)
        if path.endswith(".json"):
            return json.loads(text)
        if path.endswith(("js", "ts")):
            return {"test": blocks} if (blocks := _test_block(text)) else {}
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        parser.read_string(text)
        return {name: dict(section) for name, section in parser.items()}
    except (ValueError, RecursionError, configparser.Error):
        return None


def _test_block(code: str) -> list[str]:
    """Each `test: ...` entry of a settings file that is a program, such as Vite's."""
    blocks = []
    for key in re.finditer(r"""\btest['"]?\s*[:=]|[{,]\s*test\s*[,}]""", code):
        depth, end = 0, len(code)
        for mark in re.compile(r"[(\[{}\]),;]").finditer(code, key.end()):
            depth += (mark[0] in "([{") - (mark[0] in ")]}")
            if depth < 0 or (depth == 0 and mark[0] in ",;"):
                end = mark.start()
                break
        blocks.append("".join(code[key.start() : end].split()))
    return blocks


def _without_markers(value: object) -> object:
    """Registering a pytest marker changes nothing about which tests run."""
    if not isinstance(value, dict):
        return value
    return {key: _without_markers(inner) for key, inner in value.items() if key != "markers"}


def _select(value: object, keys: Sequence[str], name: str = "") -> Iterator[tuple[str, object]]:
    if not keys:
        yield name.lstrip("."), _without_markers(value)
    elif isinstance(value, dict):
        for key, inner in value.items():
            if fnmatchcase(key, keys[0]):
                yield from _select(inner, keys[1:], f"{name}.{key}")
