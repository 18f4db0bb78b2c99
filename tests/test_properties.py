"""Seeded property tests of the parts whose inputs are too many to list."""

import ast
import json
import os
import subprocess
import sys
from contextlib import closing
from itertools import pairwise

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from project import ROOT

from lane_writer.emit import markdown
from lane_writer.engine.globs import literal, matches
from lane_writer.engine.store.git import Git
from lane_writer.engine.store.objects import Objects
from lane_writer.engine.text import printable
from lane_writer.mission.document import Document
from lane_writer.mission.graph import TaskGraph
from lane_writer.mission.load import load
from lane_writer.mission.problems import BadMission

reusing_fixtures = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def joined(*pieces, by="", most=3):
    return st.lists(st.sampled_from(pieces), min_size=1, max_size=most).map(by.join)


paths = joined("a", "b", "ab", "a.b", "a-", "[a]", "é", by="/")
segments = joined("a", "b", "*", "?", "[ab]", "[!a]", ".", "\\[", "-") | st.just("**")
patterns = st.builds(
    lambda start, middle, end: start + "/".join(middle) + end,
    st.sampled_from(["", "/"]),
    st.lists(segments.filter(lambda s: s == "**" or "**" not in s), min_size=1, max_size=3),
    st.sampled_from(["", "/"]),
)


@settings(reusing_fixtures, max_examples=300)
@given(patterns, st.lists(paths.filter(str.isascii), min_size=8, max_size=8))
def test_patterns_match_what_git_ignores(project, pattern, files):
    (project.root / ".gitignore").write_text(pattern + "\n")
    ignored = project.git("check-ignore", "--no-index", *files, code=None).split("\n")
    assert [matches([pattern], file) for file in files] == [file in ignored for file in files]


@given(paths, paths)
def test_a_literal_pattern_covers_one_path(one, other):
    assert matches([literal(one)], other) == f"{other}/".startswith(f"{one}/")


@settings(reusing_fixtures, max_examples=40)
@given(st.lists(st.tuples(paths, st.none() | st.binary(max_size=1)), max_size=8))
def test_edited_trees_are_the_trees_that_git_writes(project, edits):
    env = project.env | {"GIT_INDEX_FILE": str(project.out / os.urandom(8).hex())}

    def git(*args):
        return subprocess.check_output(["git", *args], cwd=project.root, env=env, text=True).strip()

    with closing(Git(project.root)) as repo:
        objects = Objects(repo)
        tree = objects.empty_tree
        for path, content in edits:
            entry = None if content is None else objects.write_file(content)
            before, tree = tree, objects.edit(tree, {path: entry})
            if entry:
                git("update-index", "--add", "--replace", "--cacheinfo", *entry, path)
            else:
                git("--literal-pathspecs", "rm", "-rqf", "--cached", "--ignore-unmatch", path)
            assert tree == git("write-tree")
            changes = {change.path: change.new for change in objects.diff(before, tree)}
            assert objects.edit(before, changes) == tree


@given(st.lists(st.lists(st.integers(0, 5), max_size=2), min_size=6, max_size=6))
def test_a_graph_has_an_order_or_a_real_cycle(edges):
    needs = {str(n): [str(other) for other in others] for n, others in enumerate(edges)}
    graph = TaskGraph([{"id": id, "needs": others} for id, others in needs.items()])
    for flaw in graph.flaws:
        path = flaw.cause.removeprefix("cycle: ").partition(" (")[0].split(" -> ")
        assert path[0] == path[-1]
        assert all(after in needs[before] for before, after in pairwise(path))
    if not graph.flaws:
        wave_of = {id: number for number, wave in enumerate(graph.waves()) for id in wave}
        assert all(wave_of[other] < wave_of[id] for id in needs for other in needs[id])
        assert len(graph.critical_path()) == len(graph.waves())


@settings(max_examples=500)
@given(joined(*"*_`[]()<>&#!\\-=~:| \na1", "amp;", "```", "1. ", most=10).filter(str.strip))
def test_text_never_acts_as_markdown(text):
    harmless = {"paragraph_open", "paragraph_close", "inline", "fence"}
    harmless |= {"text", "code_inline", "softbreak", "hardbreak"}
    for source in (markdown.block(text), markdown.inline(text)):
        tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(source)
        tokens += [child for token in tokens for child in token.children or ()]
        assert {token.type for token in tokens} <= harmless
    assert printable(text.strip("\n")) in markdown.block(text)


keys = st.sampled_from(
    ["id", "title", "needs", "checks", "run", "test", "contains", "file", "scope", "given", "<<"]
)
values = st.recursive(
    st.none() | st.text(max_size=3) | st.integers(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=4),
    max_leaves=10,
)
top_keys = st.sampled_from(["tasks", "agents", "limits", "env", "regression", "commands", "name"])


@settings(reusing_fixtures, max_examples=300)
@given(st.dictionaries(top_keys, values), st.lists(st.dictionaries(keys, values), max_size=2))
def test_any_wrong_mission_gets_a_message_and_no_crash(tmp_path, top, tasks):
    file = tmp_path / "mission.yaml"
    file.write_text(json.dumps({"tasks": tasks, **top}, indent=1))
    with pytest.raises(BadMission) as refusal:  # Each lacks `mission`, at least.
        load(Document(file), None)
    assert all(problem.cause and problem.next for problem in refusal.value.problems)


def test_the_engine_imports_only_the_standard_library():
    imported = set()
    for file in (ROOT / "lane_writer/engine").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module)
    assert "subprocess" in imported
    assert {name.partition(".")[0] for name in imported} <= sys.stdlib_module_names
