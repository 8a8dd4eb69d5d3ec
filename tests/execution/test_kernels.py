from dataclasses import replace
from types import SimpleNamespace

import pytest

from wgconv.execution import kernels
from wgconv.execution.compute_units import vendor_property
from wgconv.runtime import MatrixShape


@pytest.mark.parametrize(("vendor", "trusted"), [(0x10DE, True), (0x1002, False), (0x8086, False)])
def test_only_nvidia_is_trusted_with_half_products_and_many_registers(device, vendor, trusted):
    adapter = replace(device.adapter, vendor_id=vendor)
    target = kernels.target(SimpleNamespace(**{**vars(device), "adapter": adapter}), half=True)
    assert target.half_products == target.subnormal_halves == target.many_registers == trusted


def test_the_largest_matrices_that_sum_halves_in_float32_are_offered(device):
    shapes = [(16, 8, 8, "f16", "f32"), (16, 16, 16, "f16", "f32"), (16, 16, 32, "i8", "i32")]
    for given, wanted in (([], None), (shapes, (16, 16, 16))):
        adapter = replace(device.adapter, matrix_shapes=tuple(MatrixShape(*s) for s in given))
        target = kernels.target(SimpleNamespace(**{**vars(device), "adapter": adapter}))
        assert target.matrix_shape == wanted


def test_vulkan_is_asked_for_the_properties_of_the_named_adapter(device):
    subgroup_properties = 1000094000
    assert vendor_property(device.adapter.name, subgroup_properties, 0) in (4, 8, 16, 32, 64, 128)
    assert vendor_property("no such adapter", subgroup_properties, 0) == 0
