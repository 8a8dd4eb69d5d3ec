"""Well-known architectures. The classifiers' weights have the names that timm gives them."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from tools.benchmark.model import Layer, Model, Shape

Trained = Mapping[str, np.ndarray] | None

IMAGENET = (1, 3, 224, 224)
UPSCALER_CHANNELS = (3, *[64] * 17, 48)
NCNN_HALF_TAG = 0x01306B47


def resnet18(shape: Shape = IMAGENET, trained: Trained = None) -> Model:
    return _resnet(Model(shape, trained), (2, 2, 2, 2), bottleneck=False)


def resnet50(shape: Shape = IMAGENET, trained: Trained = None) -> Model:
    return _resnet(Model(shape, trained), (3, 4, 6, 3), bottleneck=True)


def _resnet(model: Model, depths: tuple[int, ...], bottleneck: bool) -> Model:
    x = model.conv(model.input, "conv1", 64, 7, 2, norm="bn1", activation="relu", gain=2)
    x = model.max_pool(x, 3, 2)
    for stage, depth in enumerate(depths):
        width = 64 << stage
        for index in range(depth):
            stride = 2 if stage and not index else 1
            if bottleneck:
                convs = [(width, 1, 1), (width, 3, stride), (4 * width, 1, 1)]
            else:
                convs = [(width, 3, stride), (width, 3, 1)]
            x = _residual_block(model, x, f"layer{stage + 1}.{index}", convs, stride)
    model.linear(model.average(x), "fc", 1000)
    return model


def _residual_block(
    model: Model, x: Layer, name: str, convs: list[tuple[int, int, int]], stride: int
) -> Layer:
    y = x
    for number, geometry in enumerate(convs, 1):
        end = {"gain": 0.25} if number == len(convs) else {"activation": "relu", "gain": 2}
        y = model.conv(y, f"{name}.conv{number}", *geometry, norm=f"{name}.bn{number}", **end)
    if x.shape != y.shape:
        shortcut = f"{name}.downsample"
        x = model.conv(x, f"{shortcut}.0", y.shape[1], 1, stride, norm=f"{shortcut}.1")
    return model.add(y, x, "relu")


def mobilenet_v2(shape: Shape = IMAGENET, trained: Trained = None) -> Model:
    model = Model(shape, trained)
    x = model.conv(model.input, "conv_stem", 32, 3, 2, norm="bn1", activation="relu6", gain=2)
    stages = [(16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]
    for stage, (channels, depth, stride) in enumerate(stages):
        for index in range(depth):
            name = f"blocks.{stage}.{index}"
            x = _inverted_block(model, x, name, channels, 1 if index else stride, stage > 0)
    x = model.conv(x, "conv_head", 1280, 1, norm="bn2", activation="relu6", gain=2)
    model.linear(model.average(x), "classifier", 1000)
    return model


def _inverted_block(
    model: Model, x: Layer, name: str, channels: int, stride: int, expand: bool
) -> Layer:
    norms = (f"{name}.bn{number}" for number in (1, 2, 3))
    relu6 = {"activation": "relu6", "gain": 2}
    y = x
    if expand:
        y = model.conv(y, f"{name}.conv_pw", 6 * x.shape[1], 1, norm=next(norms), **relu6)
    wide = y.shape[1]
    y = model.conv(y, f"{name}.conv_dw", wide, 3, stride, groups=wide, norm=next(norms), **relu6)
    y = model.conv(y, f"{name}.conv_pw{'l' if expand else ''}", channels, 1, norm=next(norms))
    return model.add(y, x) if x.shape == y.shape else y


def upscaler(shape: Shape, trained: Trained = None) -> Model:
    """The architecture of realesr-animevideov3-x4."""
    model = Model(shape, trained)
    x = model.input
    for index, channels in enumerate(UPSCALER_CHANNELS[1:-1]):
        x = model.prelu(model.conv(x, f"conv{index}", channels, 3, gain=1.9), f"prelu{index}")
    x = model.conv(x, f"conv{index + 1}", UPSCALER_CHANNELS[-1], 3)
    model.add(model.pixel_shuffle(x, 4), model.upsample(model.input, 4))
    return model


def read_upscaler(path: Path) -> dict[str, np.ndarray]:
    """The weights in realesr-animevideov3-x4.bin, under the names that `upscaler` uses."""
    weights = {}
    with path.open("rb") as file:
        for index, channels in enumerate(UPSCALER_CHANNELS[1:]):
            half = int.from_bytes(file.read(4), "little") == NCNN_HALF_TAG
            count = channels * UPSCALER_CHANNELS[index] * 9
            weights[f"conv{index}.weight"] = np.fromfile(file, "<f2" if half else "<f4", count)
            weights[f"conv{index}.bias"] = np.fromfile(file, "<f4", channels)
            weights[f"prelu{index}.weight"] = np.fromfile(file, "<f4", channels)
    return weights


def nine_layers(shape: Shape) -> Model:
    """3×3, 1×1 and depthwise 3×3, three times over."""
    model = Model(shape)
    x, channels = model.input, shape[1]
    for index, (kernel, groups) in enumerate([(3, 1), (1, 1), (3, channels)] * 3):
        x = model.conv(x, f"conv{index}", channels, kernel, groups=groups)
    return model
