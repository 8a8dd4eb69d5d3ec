from dataclasses import replace

import pytest

from tests.execution.networks import graph_of
from wgconv.ir import HALF, INT32, Constant, Value
from wgconv.ir.verifier import verify

FAULTS = {
    "nothing before it gives": lambda first, second: [second, first],
    "defined already": lambda first, second: [first, first, second],
    "should give float32": lambda first, second: [
        first,
        second,
        replace(second, outputs=(Value((3,), INT32),)),
    ],
    "the graph's output reads": lambda first, second: [first],
}


def two_nodes():
    return graph_of(lambda add, x: add("neg", add("exp", x)), x=(3,))


@pytest.mark.parametrize("message", FAULTS)
def test_a_malformed_graph_is_reported_with_its_text(message):
    graph = two_nodes()
    verify(graph)
    graph.nodes = FAULTS[message](*graph.nodes)
    with pytest.raises(AssertionError, match=f"(?s){message}.*%x: float32"):
        verify(graph)


def test_a_constant_has_an_element_type_and_its_own_shape():
    graph = two_nodes()
    graph.outputs["c"] = Value((2,), HALF, Constant.by_content([1, 2, 3]))
    with pytest.raises(AssertionError, match=r"(?s)no element type.*has shape \(3,\)"):
        verify(graph)
