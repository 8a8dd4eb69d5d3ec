"""The work that is timed, by section."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from tools.benchmark import networks
from tools.benchmark.exported import ExportedNetwork
from tools.benchmark.model import Layer, Model

# A call has fixed waits of a millisecond or two, behind which a short model's GPU time hides.
# So the models are sized, from a rough cost on the fastest GPUs, to run well beyond that.
ROUGH_FLOPS_PER_SECOND = {"fp32": 30e12, "fp16": 120e12}
ROUGH_BYTES_PER_SECOND = 2e12
LONG_SECONDS = 12e-3
LONG_WEIGHT_BYTES = 160 << 20
FEWEST, MOST_CHAINED, MOST_BRANCHES = 12, 768, 384


@dataclass(frozen=True)
class Geometry:
    """A convolution with a bias on a square picture."""

    inputs: int
    outputs: int
    side: int
    kernel: int
    stride: int = 1
    groups: int = 1
    dilation: int = 1
    batch: int = 1
    transposed: bool = False

    def __str__(self) -> str:
        notes = {
            "transposed": self.transposed,
            "depthwise": self.groups == self.inputs,
            f"in {self.groups} groups": 1 < self.groups < self.inputs,
            f"stride {self.stride}": self.stride > 1,
            f"dilation {self.dilation}": self.dilation > 1,
            f"batch {self.batch}": self.batch > 1,
        }
        channels = self.inputs if self.inputs == self.outputs else f"{self.inputs}→{self.outputs}"
        head = f"{channels}, {self.side}, {self.kernel}×{self.kernel}"
        return " ".join([head, *(note for note, holds in notes.items() if holds)])

    @property
    def chains(self) -> bool:
        return self.inputs == self.outputs and self.stride == 1

    def counts(self, precision: str) -> tuple[int, int]:
        """How many of these layers the short and the long model have."""
        model = self.alone()
        traffic = 4 * (math.prod(model.input.shape) + math.prod(model.output.shape))
        arithmetic = model.output.flops / ROUGH_FLOPS_PER_SECOND[precision]
        seconds = max(arithmetic, traffic / ROUGH_BYTES_PER_SECOND)
        most = MOST_CHAINED if self.chains else MOST_BRANCHES
        long = min(
            int(LONG_SECONDS / seconds), LONG_WEIGHT_BYTES // model.output.weight.nbytes, most
        )
        long = max(long, FEWEST)
        return long // 3, long

    def alone(self) -> Model:
        model = self._empty()
        self._apply(model, model.input)
        return model

    def repeated(self, count: int, most: int) -> Model:
        """`count` layers with weights of their own, and a small output that depends on them all.

        All else in the model is the same for every `count` up to `most`.
        """
        model = self._empty()
        x = model.input
        if self.chains:
            for _ in range(count):
                x = self._apply(model, x)
            model.average(x)
            return model
        # The layers are branches from one input, merged by maxima. A model with fewer branches
        # merges as often, so that this cost cancels. No merge may be fused: so two of them read
        # each branch, and a pooling of single pixels stands between them. Merging whole tensors
        # keeps the GPU busier than the host, behind whose time a layer's could otherwise hide.
        total = earlier = latest = self._apply(model, x)
        for index in range(1, most):
            if index < count:
                earlier, latest = latest, self._apply(model, x)
            merged = model.maximum(model.maximum(total, earlier), latest)
            total = model.max_pool(merged, 1, stride=1)
        model.max_pool(total, 1, stride=total.shape[2])
        return model

    def _empty(self) -> Model:
        return Model((self.batch, self.inputs, self.side, self.side))

    def _apply(self, model: Model, x: Layer) -> Layer:
        common = (x, f"conv{len(model.layers)}", self.outputs, self.kernel, self.stride)
        if self.transposed:
            return model.deconv(*common)
        return model.conv(*common, dilation=self.dilation, groups=self.groups)


SIX = [
    Geometry(64, 64, 56, 3),
    Geometry(256, 256, 14, 3),
    Geometry(64, 64, 256, 3),
    Geometry(256, 256, 128, 3),
    Geometry(256, 256, 56, 1),
    Geometry(144, 144, 56, 3, groups=144),
]

TWENTY = [
    ("ResNet", Geometry(3, 64, 224, 7, stride=2)),
    ("MobileNet", Geometry(3, 32, 224, 3, stride=2)),
    ("VGG", Geometry(3, 64, 224, 3)),
    ("ResNet", Geometry(64, 128, 56, 3, stride=2)),
    ("ResNet", Geometry(512, 1024, 28, 1, stride=2)),
    ("ResNet", Geometry(512, 512, 7, 3)),
    ("ResNet", Geometry(2048, 512, 7, 1)),
    ("MobileNetV2", Geometry(24, 144, 56, 1)),
    ("MobileNetV2", Geometry(96, 96, 112, 3, stride=2, groups=96)),
    ("EfficientNet", Geometry(240, 240, 28, 5, groups=240)),
    ("ConvNeXt", Geometry(96, 96, 56, 7, groups=96)),
    ("ResNeXt", Geometry(256, 256, 28, 3, groups=32)),
    ("AlexNet", Geometry(96, 256, 27, 5, groups=2)),
    ("DeepLab", Geometry(256, 256, 33, 3, dilation=2)),
    ("U-Net", Geometry(256, 128, 64, 2, stride=2, transposed=True)),
    ("DCGAN", Geometry(256, 128, 16, 4, stride=2, transposed=True)),
    ("ShuffleNetV2", Geometry(58, 58, 28, 1)),
    ("YOLOv3", Geometry(256, 255, 52, 1)),
    ("ResNet", Geometry(128, 128, 28, 3, batch=16)),
    ("ResNet", Geometry(1024, 256, 14, 1, batch=16)),
]


SEVEN = [
    ("ResNet-50", "resnet50", 1),
    ("ResNet-50, batch 32", "resnet50", 32),
    ("ConvNeXt-T", "convnext_tiny", 1),
    ("DeepLabV3-ResNet50, 512×512", "deeplabv3", 1),
    ("ViT-B/16", "vit_base", 1),
    ("ViT-B/16, batch 16", "vit_base", 16),
    ("BERT-base, 128 tokens", "bert_base", 1),
]

DEPLOYED = [
    ("YOLOv8n with NMS, 640×640", "yolo", 1),
    ("MiniLM-L6, 128 tokens, batch 32", "minilm", 32),
]

PARTLY_ON_ITS_CPU = ("bert_base", "minilm", "yolo")
"""onnxruntime leaves some of their nodes to the CPU, and so cannot capture them."""


@dataclass(frozen=True, kw_only=True)
class Case:
    section: str
    name: str
    sides: tuple[str, ...]
    precision: str = "fp32"
    adapter: str = ""
    """Part of the name of the adapter, where it is not the one that the run is about."""


@dataclass(frozen=True, kw_only=True)
class LayerCase(Case):
    """Timed as the difference between a long and a short model of such layers."""

    geometry: Geometry
    counts: tuple[int, int]


@dataclass(frozen=True, kw_only=True)
class NetworkCase(Case):
    """Timed whole, from host array to host array."""

    build: Callable[[], Model]


@dataclass(frozen=True, kw_only=True)
class ExportedCase(Case):
    """A network of PyTorch's, timed whole from host arrays to a host array."""

    network: ExportedNetwork
    capturable: bool


def all_cases(small: bool, upscaler: Path | None, exports: Path) -> list[Case]:
    """Every case. `small` shrinks them all, to try the benchmark itself on a slow adapter."""
    portable = ("wgconv", "ncnn", "onnxruntime")

    def layer(section: str, geometry: Geometry, origin: str = "", **fields) -> LayerCase:
        counts = (2, 4) if small else geometry.counts(fields.get("precision", "fp32"))
        if small:
            geometry = replace(geometry, side=max(2, geometry.side // 16))
        name = f"{geometry} ({origin})" if origin else str(geometry)
        return LayerCase(section=section, name=name, geometry=geometry, counts=counts, **fields)

    cases: list[Case] = [
        layer("six", shape, sides=(*portable, "cudnn", *(["seed"] if shape.groups == 1 else [])))
        for shape in SIX
    ]
    for name, build in [
        ("ResNet-18", networks.resnet18),
        ("ResNet-50", networks.resnet50),
        ("MobileNetV2", networks.mobilenet_v2),
    ]:
        build = partial(build, classifier_shape(small))
        cases.append(NetworkCase(section="networks", name=name, build=build, sides=portable))
    cases += [layer("six-fp16", shape, sides=portable, precision="fp16") for shape in SIX]
    height, width = (45, 80) if small else (720, 1280)
    weights = "" if upscaler else " with random weights"
    cases.append(
        NetworkCase(
            section="upscaler",
            name=f"realesr-animevideov3-x4{weights}, {width}×{height}",
            build=partial(_upscaler, (1, 3, height, width), upscaler),
            sides=("wgconv", "ncnn"),
            precision="fp16",
        )
    )
    cases += [layer("twenty", shape, origin, sides=portable) for origin, shape in TWENTY]
    side = 14 if small else 56
    cases.append(
        NetworkCase(
            section="lavapipe",
            name=f"nine layers of 64 channels at {side}×{side}",
            build=partial(networks.nine_layers, (1, 64, side, side)),
            sides=("wgconv", "ncnn"),
            adapter="llvmpipe",
        )
    )
    for section, table, precision, peers in [
        ("seven-fp16", SEVEN, "fp16", ("pytorch", "onnxruntime")),
        ("seven", SEVEN, "fp32", ("pytorch",)),
        ("deployed", DEPLOYED, "fp32", ("onnxruntime",)),
    ]:
        cases += [
            ExportedCase(
                section=section,
                name=name,
                sides=("wgconv", *peers),
                precision=precision,
                network=ExportedNetwork(function, batch, small, exports, function == "yolo"),
                capturable=function not in PARTLY_ON_ITS_CPU,
            )
            for name, function, batch in table
        ]
    return cases


def classifier_shape(small: bool) -> tuple[int, ...]:
    return (1, 3, 32, 32) if small else networks.IMAGENET


def _upscaler(shape: tuple[int, ...], path: Path | None) -> Model:
    return networks.upscaler(shape, path and networks.read_upscaler(path.with_suffix(".bin")))
