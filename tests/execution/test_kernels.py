from dataclasses import replace
from types import SimpleNamespace

import pytest

from wgconv.execution import kernels


@pytest.mark.parametrize(("vendor", "trusted"), [(0x10DE, True), (0x1002, False), (0x8086, False)])
def test_only_nvidia_is_trusted_with_half_products_and_many_registers(device, vendor, trusted):
    adapter = replace(device.adapter, vendor_id=vendor)
    target = kernels.target(SimpleNamespace(**{**vars(device), "adapter": adapter}), half=True)
    assert (target.half_products, target.many_registers) == (trusted, trusted)
