"""How the nodes of a model file are connected by the names of their values."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from heapq import heappop, heappush
from typing import Protocol, TypeVar


class Wired(Protocol):
    """A node of any format. An input or an output that is left out has the empty name."""

    @property
    def label(self) -> str: ...

    @property
    def inputs(self) -> Sequence[str]: ...

    @property
    def outputs(self) -> Sequence[str]: ...


FileNode = TypeVar("FileNode", bound=Wired)


def needed_in_order(
    nodes: Sequence[FileNode], known: Collection[str], outputs: Collection[str]
) -> tuple[list[FileNode], list[str]]:
    """The nodes that lead from the `known` names to the outputs, and what is wrong with those."""
    ordered, problems = in_order(needed(nodes, outputs), known)
    given = _givers(ordered)
    problems += [
        f"a node gives {name!r}, which is there already" for name in given if name in known
    ]
    if absent := [repr(name) for name in outputs if name not in given and name not in known]:
        problems.append(f"nothing gives the output {', nor '.join(absent)}")
    return ordered, problems


def needed(nodes: Sequence[FileNode], outputs: Iterable[str]) -> list[FileNode]:
    """The nodes that lead to the outputs."""
    givers = _givers(nodes)
    kept: set[int] = set()
    pending = list(outputs)
    while pending:
        for index in givers.pop(pending.pop(), ()):
            if index not in kept:
                kept.add(index)
                pending += nodes[index].inputs
    return [nodes[index] for index in sorted(kept)]


def in_order(nodes: Sequence[FileNode], known: Collection[str]) -> tuple[list[FileNode], list[str]]:
    """The nodes, each after those that it reads, and what is wrong with their wiring.

    `known` are the names of inputs and constants. The file's order is kept where it can be.
    """
    givers = _givers(nodes)
    problems = [f"{len(by)} nodes give {name!r}" for name, by in givers.items() if len(by) > 1]
    readers: dict[int, list[int]] = defaultdict(list)
    waits = [0] * len(nodes)
    for index, node in enumerate(nodes):
        for name in filter(None, node.inputs):
            if name in known:
                continue
            if name in givers:
                readers[givers[name][0]].append(index)
                waits[index] += 1
            else:
                problems.append(f"{node.label}: nothing before it gives its input {name!r}")

    ready, ordered = [index for index, count in enumerate(waits) if not count], []
    while ready:
        index = heappop(ready)
        ordered.append(nodes[index])
        for reader in readers[index]:
            waits[reader] -= 1
            if not waits[reader]:
                heappush(ready, reader)
    if stuck := [node for node, count in zip(nodes, waits, strict=True) if count]:
        problems.append(f"{stuck[0].label}: its inputs come from a cycle of nodes")
    return ordered + stuck, problems


def _givers(nodes: Sequence[Wired]) -> dict[str, list[int]]:
    givers: dict[str, list[int]] = {}
    for index, node in enumerate(nodes):
        for name in filter(None, node.outputs):
            givers.setdefault(name, []).append(index)
    return givers
