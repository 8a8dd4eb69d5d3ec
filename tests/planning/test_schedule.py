import math

import pytest

from tests.execution.networks import conv, graph_of
from wgconv.execution import kernels
from wgconv.ops.movement import Reshape
from wgconv.planning.lowering import lower

SHAPE = (1, 16, 32, 32)
POINTWISE = conv(16, 16, 1)


@pytest.fixture
def scheduled(device):
    return lambda function: lower(graph_of(function, x=SHAPE), kernels.target(device), False, ())


def chain(add, x):
    for _ in range(10):
        x = add(POINTWISE, x)
    return x


def test_a_chain_takes_two_buffers_and_one_copy_of_shared_weights(scheduled):
    schedule = scheduled(chain)
    assert schedule.workspace_bytes == 2 * 4 * math.prod(SHAPE)
    assert schedule.weight_bytes == scheduled(lambda add, x: add(POINTWISE, x)).weight_bytes


def test_layouts_change_only_at_the_ends_of_a_chain(scheduled):
    operators = [launch.operator for launch in scheduled(chain).launches]
    assert operators == ["Convert", *["Conv"] * 10, "Convert"]


def test_a_value_keeps_its_buffer_until_its_last_reader(scheduled):
    schedule = scheduled(lambda add, x: add("mul", chain(add, y := add(POINTWISE, x)), y))
    assert schedule.workspace_bytes == 3 * 4 * math.prod(SHAPE)


def test_a_reshape_launches_nothing(scheduled):
    schedule = scheduled(lambda add, x: add(Reshape((16, 1024)), add("mul", x, x)))
    assert [launch.operator for launch in schedule.launches] == ["Elementwise"]
