"""Networks with branches, written as functions that add nodes to a graph."""

import wgconv
from tests.nn.reference import filters, noise
from wgconv.builder.builder import Builder
from wgconv.execution.network import Network, Port
from wgconv.ir import Constant, Graph, Value
from wgconv.ir.types import element_type
from wgconv.ops.conv import Conv


def graph_of(function, **shapes):
    """`function(add, *inputs)` returns the output, or a dict of them.

    `add` takes an operator or the name of an element-wise function, and then the inputs.
    """
    graph = Graph({name: Value(shape) for name, shape in shapes.items()})
    builder = Builder(graph)

    def add(op, *inputs):
        return builder.apply(op, *inputs) if isinstance(op, str) else builder.add(op, *inputs)

    result = function(add, *graph.inputs.values())
    graph.outputs = result if isinstance(result, dict) else {"y": result}
    return graph


def network(function, inputs="x", outputs="y", **options):
    return Network(
        [Port(name) for name in inputs.split()],
        [Port(name) for name in outputs.split()],
        [],
        lambda shapes, values: graph_of(function, **shapes),
        **options,
    )


def conv(inputs, outputs, kernel=3, stride=1, seed=0):
    weight = Constant.of(filters(outputs, inputs, kernel, kernel, seed=seed))
    return Conv(weight, Constant.of(noise(outputs, seed=seed)), (stride,) * 2, (kernel // 2,) * 4)


def constant(array):
    return Value.of(Constant.of(array), element_type(array.dtype))


def small_device(binding):
    return wgconv.Device(limits={"max-storage-buffer-binding-size": binding})


def count_tiles(net, *inputs):
    """The result, and the number of tiles that it took."""
    reports = []
    result = net(*inputs, progress=lambda done, total: reports.append((done, total)))
    total = len(reports) - 1
    assert reports == [(done, total) for done in range(total + 1)]
    return result, total
