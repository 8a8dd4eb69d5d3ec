import pytest

from tests.execution.networks import graph_of
from wgconv.ir.printer import format_graph
from wgconv.passes.patterns import Pattern, rewrite, rule


@rule(Pattern("mul", "x", Pattern("add", Pattern("exp", "x"), 1)))
def to_swish(graph, x):
    return graph.apply("swish", x)


def functions(function):
    graph = rewrite(graph_of(function, x=(3,), z=(3,)), [to_swish])
    return [node.op.function for node in graph.nodes], format_graph(graph)


def test_operands_of_commutative_functions_match_in_either_order():
    found, text = functions(lambda add, x, z: add("mul", add("add", 1, add("exp", x)), x))
    assert found == ["swish"], text


@pytest.mark.parametrize(
    "function",
    [
        lambda add, x, z: add("mul", z, add("add", add("exp", x), 1)),
        lambda add, x, z: add("mul", x, add("add", add("exp", x), 1.001)),
        lambda add, x, z: add("mul", x, add("sub", add("exp", x), 1)),
    ],
    ids=["another value", "another number", "another function"],
)
def test_what_differs_does_not_match(function):
    found, text = functions(function)
    assert "swish" not in found, text


def test_a_matched_node_that_others_read_stays():
    def function(add, x, z):
        inner = add("exp", x)
        return add("sub", add("mul", x, add("add", inner, 1)), inner)

    assert functions(function)[0] == ["exp", "swish", "sub"]
