from pathlib import Path

import numpy as np
import onnx
import pytest

from wgconv.frontends.onnx.tensors import NUMBER_TYPES, read_tensor, type_name


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize("code", NUMBER_TYPES, ids=type_name)
def test_every_element_type_is_read_as_onnx_writes_it(code, raw):
    dtype = onnx.helper.tensor_dtype_to_np_dtype(code)
    ends = (np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype.kind in "iu" else (-1.5, 300)
    values = np.array([[0, 1], ends], dtype)
    tensor = onnx.helper.make_tensor("t", code, (2, 2), values.tobytes() if raw else values, raw)
    assert read_tensor(tensor, Path("model.onnx")).tolist() == values.tolist()
