"""Give nodes distinct names, by which profiles and messages tell them apart.

conv, relu, conv   become   conv, relu, conv#2
"""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from wgconv.ir import Graph


def name_nodes(graph: Graph) -> Graph:
    seen: Counter[str] = Counter()
    nodes = []
    for node in graph.nodes:
        seen[node.name] += 1
        count = seen[node.name]
        nodes.append(node if count == 1 else replace(node, name=f"{node.name}#{count}"))
    return replace(graph, nodes=nodes)
