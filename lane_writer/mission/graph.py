"""The task DAG."""

from collections.abc import Iterator
from typing import Any

import networkx as nx

from .problems import Flaw, closest, quoted
from .values import as_ids

_SUGGESTIONS = 20  # Each one compares a name with every id.


class TaskGraph:
    """Built from the file's raw tasks, so that its flaws are found along with the schema's."""

    def __init__(self, tasks: list[dict[str, Any]]) -> None:
        self._graph: nx.DiGraph[str] = nx.DiGraph()
        self._index: dict[str, int] = {}
        self.flaws = [*self._add_tasks(tasks), *self._add_edges(tasks), *self._cycles()]

    def waves(self) -> list[list[str]]:
        """Tasks by the earliest round in which they could run."""
        generations = nx.topological_generations(self._graph)
        return [sorted(wave, key=self._index.__getitem__) for wave in generations]

    def critical_path(self) -> list[str]:
        return list(nx.dag_longest_path(self._graph))

    def _add_tasks(self, tasks: list[dict[str, Any]]) -> Iterator[Flaw]:
        seen: dict[str, str] = {}
        for index, task in enumerate(tasks):
            if not isinstance(id := task.get("id"), str):
                continue
            # Ids name files, and some file systems ignore case.
            if first := seen.get(id.lower()):
                also = "" if first == id else f", apart from case ({first})"
                cause = f"duplicate id {quoted(id)}: tasks[{self._index[first]}] has it too{also}"
                yield Flaw(("tasks", index, "id"), cause, "give each task an id of its own")
            seen.setdefault(id.lower(), id)
            self._index.setdefault(id, index)
            self._graph.add_node(id)

    def _add_edges(self, tasks: list[dict[str, Any]]) -> Iterator[Flaw]:
        unknown = 0
        for index, task in enumerate(tasks):
            id = task.get("id")
            for key in ("needs", "supersedes"):
                listed = as_ids(task.get(key))
                for position, other in enumerate(listed if isinstance(listed, list) else []):
                    if not isinstance(other, str):
                        continue
                    if other not in self._index:
                        unknown += 1
                        others = (known for known in self._index if known != id)
                        meant = closest(other, others) if unknown <= _SUGGESTIONS else None
                        yield Flaw(
                            ("tasks", index, key, position),
                            f"task {quoted(id)} {key} {quoted(other)}, which is an unknown id",
                            f"did you mean {meant}?" if meant else "add that task, or remove this",
                        )
                    elif isinstance(id, str):
                        self._graph.add_edge(other, id, key=key)

    def _cycles(self) -> Iterator[Flaw]:
        if nx.is_directed_acyclic_graph(self._graph):
            return
        for knot in nx.strongly_connected_components(self._graph):
            first = min(knot, key=self._index.__getitem__)
            if len(knot) > 1 or self._graph.has_edge(first, first):
                backwards: nx.DiGraph[str] = nx.DiGraph(
                    (b, a) for b in knot for a in self._graph.pred[b] if a in knot
                )
                path = [edge[0] for edge in nx.find_cycle(backwards, first)]
                path.append(path[0])
                key = self._graph.edges[path[1], path[0]]["key"]
                yield Flaw(
                    ("tasks", self._index[path[0]], key),
                    f"cycle: {' -> '.join(path)} (each waits for the next)",
                    "remove one of these from `needs` or `supersedes`",
                )
