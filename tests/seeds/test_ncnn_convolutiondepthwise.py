import functools

import numpy as np
import pytest

import wgconv
from tests.compare import assert_close
from tests.seeds.reference import convolve, tolerance

pytestmark = pytest.mark.filterwarnings("ignore:.*has loops:RuntimeWarning")

ACTIVATIONS = {
    0: ((0, 0), lambda x: x),
    1: ((0, 0), lambda x: np.maximum(x, 0)),
    2: ((0.25, 0), lambda x: np.where(x < 0, 0.25 * x, x)),
    3: ((-0.5, 1.5), lambda x: np.clip(x, -0.5, 1.5)),
    4: ((0, 0), lambda x: 1 / (1 + np.exp(-x))),
    5: ((0, 0), lambda x: x * np.tanh(np.log1p(np.exp(x)))),
}


@functools.cache
def translated(shared, form, precision):
    path = shared / "seeds/ncnn_convolutiondepthwise.comp"
    defines = {"NCNN_image_shader": int(form == "image")}
    return wgconv.translate_file(path, precision=precision, defines=defines)


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("precision", ["fp32", "fp16-storage", "fp16"])
@pytest.mark.parametrize("form", ["buffer", "image"])
def test_every_form_precision_and_activation_is_right(shared, device, form, precision, activation):
    # Over the activations, each form and precision meets both ways to give shapes, and no bias.
    by_constant, biased = activation % 2, activation % 3 > 0
    stride, dilation = ((1, 1), (1, 1)) if activation < 2 else ((2, 1), (1, 2))
    dtype = "float32" if precision == "fp32" else "float16"
    rng = np.random.default_rng(activation)
    x = rng.standard_normal((5, 9, 11)).astype(dtype)
    weight = (0.5 * rng.standard_normal((5, 1, 3, 2))).astype(dtype)
    bias = rng.standard_normal(5).astype(dtype)
    parameters, activate = ACTIVATIONS[activation]
    expected = activate(convolve(x[None], weight, bias * biased, stride, (0, 0), dilation, True))[0]

    shapes = {}
    for prefix, (c, h, w) in {"": x.shape, "out": expected.shape}.items():
        sides = {"dims": 3, "w": w, "h": h, "c": c, "cstep": h * w}
        shapes |= {prefix + name: side for name, side in sides.items()}
    constants = {"bias_term": int(biased), "group": 5, "activation_type": activation}
    constants |= dict(zip(["activation_param_0", "activation_param_1"], parameters, strict=True))
    for name, (h, w) in {"kernel": (3, 2), "stride": stride, "dilation": dilation}.items():
        constants |= {f"{name}_h": h, f"{name}_w": w}
    if by_constant:
        constants, shapes = constants | shapes, dict.fromkeys(shapes, 0)

    arrays = (x, np.zeros(expected.shape, dtype), weight.reshape(1, 5, 6), bias.reshape(1, 1, 5))
    if form == "image":
        arguments = [wgconv.image(array[..., None], device=device) for array in arrays]
    else:
        arguments = [wgconv.tensor(array, device) for array in arrays]
    conv = wgconv.Kernel(translated(shared, form, precision), constants, device=device)
    conv(*arguments, push=shapes, threads=expected.shape[::-1])
    result = arguments[1].numpy().reshape(expected.shape)
    assert_close(
        result.astype("float32"), expected, tolerance(precision != "fp32", precision == "fp16")
    )
