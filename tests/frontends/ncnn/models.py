"""Small ncnn models from text, and ncnn's own answers for them on the CPU."""

import numpy as np
import pytest


def plain(array):
    return np.asarray(array, "<f4").tobytes()


def tagged(array):
    return bytes(4) + plain(array)


def half(array):
    data = (0x01306B47).to_bytes(4, "little") + np.asarray(array, "<f2").tobytes()
    return data + bytes(-len(data) % 4)


def save(folder, lines, weights=b""):
    blobs = sum(int(line.split()[3]) for line in lines)
    path = folder / "model.param"
    path.write_text("\n".join(["7767517", f"{len(lines)} {blobs}", *lines, ""]))
    path.with_suffix(".bin").write_bytes(weights)
    return path


def run_ncnn(path, *inputs):
    """The outputs by name, computed one item of the batch at a time."""
    ncnn = pytest.importorskip("ncnn")
    with ncnn.Net() as net:
        net.opt.use_vulkan_compute = net.opt.use_bf16_storage = False
        net.opt.use_fp16_storage = net.opt.use_fp16_packed = net.opt.use_fp16_arithmetic = False
        net.opt.num_threads = 1
        assert net.load_param(str(path)) == 0
        assert net.load_model(str(path.with_suffix(".bin"))) == 0
        results = {name: [] for name in net.output_names()}
        for item in zip(*inputs, strict=True):
            arrays = [np.ascontiguousarray(array) for array in item]
            with net.create_extractor() as extractor:
                for name, array in zip(net.input_names(), arrays, strict=True):
                    extractor.input(name, ncnn.Mat(array).clone())
                for name, items in results.items():
                    status, blob = extractor.extract(name)
                    assert status == 0
                    items.append(np.array(blob))
    return {name: np.stack(items) for name, items in results.items()}
