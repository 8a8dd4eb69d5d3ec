"""Networks as PyTorch's libraries define them, with random weights that keep signals in range.

Each function gives a module with one output, and its inputs. `small` shrinks both.
"""

import torch
import torchvision
from torch import nn

Network = tuple[nn.Module, dict[str, torch.Tensor]]

RESIDUAL_GAIN = 0.25
"""For the last norm of each residual branch. At 1, a deep random network amplifies rounding."""

CANDIDATES, DETECTIONS = 1000, 100


class Field(nn.Module):
    """One item of what a module returns."""

    def __init__(self, module: nn.Module, name: str) -> None:
        super().__init__()
        self.module, self.name = module, name

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        return self.module(*inputs)[self.name]


def resnet50(batch: int, small: bool) -> Network:
    return _calibrated(torchvision.models.resnet50()), _pictures(batch, 32 if small else 224)


def convnext_tiny(batch: int, small: bool) -> Network:
    module = torchvision.models.convnext_tiny(layer_scale=0.5)
    return module, _pictures(batch, 32 if small else 224)


def deeplabv3(batch: int, small: bool) -> Network:
    module = torchvision.models.segmentation.deeplabv3_resnet50(weights_backbone=None)
    return _calibrated(Field(module, "out")), _pictures(batch, 32 if small else 512)


def vit_base(batch: int, small: bool) -> Network:
    import timm

    side, depth = (32, 1) if small else (224, 12)
    module = timm.create_model("vit_base_patch16_224", img_size=side, depth=depth)
    return module, _pictures(batch, side)


def bert_base(batch: int, small: bool) -> Network:
    return _bert(batch, small, width=768, layers=12)


def minilm(batch: int, small: bool) -> Network:
    return _bert(batch, small, width=384, layers=6)


def _bert(batch: int, small: bool, width: int, layers: int) -> Network:
    import transformers

    config = transformers.BertConfig(
        hidden_size=width, intermediate_size=4 * width, num_hidden_layers=1 if small else layers
    )
    tokens = 8 if small else 128
    inputs = {
        "input_ids": torch.randint(config.vocab_size, (batch, tokens)),
        "attention_mask": (torch.arange(tokens) < tokens - 3).long().repeat(batch, 1),
    }
    return Field(transformers.BertModel(config), "last_hidden_state"), inputs


def yolo(batch: int, small: bool) -> Network:
    module, side = Yolo(), 64 if small else 640
    # Blobs, since noise looks the same everywhere to the deeper layers.
    blobs = nn.functional.interpolate(torch.rand(batch, 3, 20, 20), side, mode="bilinear")
    inputs = {"input": blobs}
    _calibrated(module.network, side)
    with torch.no_grad():
        # Scores that are nearly tied would leave it to rounding which boxes are kept.
        for level, head in zip(
            module.network(inputs["input"]), module.network.classes, strict=True
        ):
            deviation, mean = torch.std_mean(level[0, -Yolo.CLASSES :], dim=(1, 2))
            head[-1].weight.div_(deviation[:, None, None, None])
            head[-1].bias.sub_(mean).div_(deviation).sub_(6)
        scores = module.candidates(inputs["input"])[1]
    ranked = scores.sort(descending=True).values
    last = min(CANDIDATES, len(ranked) // 2)
    module.threshold = float(ranked[last - 1 : last + 1].mean())
    return module, inputs


class Yolo(nn.Module):
    """A detector with the layers and widths of YOLOv8n, which ends in non-maximum suppression."""

    BINS, CLASSES = 16, 80

    def __init__(self) -> None:
        super().__init__()
        self.network = _Pyramid(4 * self.BINS, self.CLASSES)
        self.threshold = 0.0

    def candidates(self, x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The box and the best score at each cell of the first picture."""
        boxes, scores = [], []
        for level, stride in zip(self.network(x), (8, 16, 32), strict=True):
            rows, columns = (torch.arange(size).to(x) + 0.5 for size in level.shape[2:])
            centres = torch.stack(torch.meshgrid(columns, rows, indexing="xy")).flatten(1)
            bins, classes = level[0].flatten(1).split([4 * self.BINS, self.CLASSES])
            shares = bins.reshape(4, self.BINS, -1).softmax(1)
            reach = (shares * torch.arange(self.BINS).to(x)[:, None]).sum(1)
            boxes.append(torch.cat([centres - reach[:2], centres + reach[2:]]).T * stride)
            scores.append(classes.sigmoid().amax(0))
        return torch.cat(boxes), torch.cat(scores)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        boxes, scores = self.candidates(x)
        likely = scores > self.threshold
        boxes, scores = boxes[likely], scores[likely]
        kept = torchvision.ops.nms(boxes, scores, 0.45)[:DETECTIONS]
        return torch.cat([boxes[kept], scores[kept][:, None]], 1)


class _Pyramid(nn.Module):
    """The backbone, the neck and the heads: for each of three scales, box bins and then classes."""

    def __init__(self, bins: int, classes: int) -> None:
        super().__init__()

        def stage(inputs: int, outputs: int, depth: int) -> nn.Module:
            return nn.Sequential(_unit(inputs, outputs, 3, 2), _Split(outputs, outputs, depth))

        def heads(outputs: int) -> nn.Module:
            return nn.ModuleList(
                nn.Sequential(
                    _unit(inputs, outputs, 3),
                    _unit(outputs, outputs, 3),
                    nn.Conv2d(outputs, outputs, 1),
                )
                for inputs in (64, 128, 256)
            )

        self.to_fine = nn.Sequential(_unit(3, 16, 3, 2), stage(16, 32, 1), stage(32, 64, 2))
        self.to_middle = stage(64, 128, 2)
        self.to_coarse = nn.Sequential(stage(128, 256, 1), _unit(256, 128, 1))
        self.after_pools = _unit(512, 256, 1)
        self.down = nn.ModuleList([_unit(64, 64, 3, 2), _unit(128, 128, 3, 2)])
        widths = [(384, 128), (192, 64), (192, 128), (384, 256)]
        self.merges = nn.ModuleList(_Split(*pair, 1) for pair in widths)
        self.boxes, self.classes = heads(bins), heads(classes)

    def forward(self, x: torch.Tensor) -> list[torch.Tensor]:
        def merged(index: int, *parts: torch.Tensor) -> torch.Tensor:
            return self.merges[index](torch.cat(parts, 1))

        fine = self.to_fine(x)
        middle = self.to_middle(fine)
        pools = [self.to_coarse(middle)]
        for _ in range(3):
            pools.append(nn.functional.max_pool2d(pools[-1], 5, 1, 2))
        coarse = self.after_pools(torch.cat(pools, 1))
        middle = merged(0, nn.functional.interpolate(coarse, scale_factor=2), middle)
        fine = merged(1, nn.functional.interpolate(middle, scale_factor=2), fine)
        middle = merged(2, self.down[0](fine), middle)
        coarse = merged(3, self.down[1](middle), coarse)
        levels = zip((fine, middle, coarse), self.boxes, self.classes, strict=True)
        return [torch.cat([boxes(level), classes(level)], 1) for level, boxes, classes in levels]


class _Split(nn.Module):
    """Half of the channels go through residual pairs, and every stage is concatenated."""

    def __init__(self, inputs: int, outputs: int, depth: int) -> None:
        super().__init__()
        half = outputs // 2
        self.first, self.last = _unit(inputs, outputs, 1), _unit((2 + depth) * half, outputs, 1)
        self.pairs = nn.ModuleList(
            nn.Sequential(_unit(half, half, 3), _unit(half, half, 3)) for _ in range(depth)
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        parts = list(self.first(x).chunk(2, 1))
        for pair in self.pairs:
            parts.append(parts[-1] + pair(parts[-1]))
        return self.last(torch.cat(parts, 1))


def _unit(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Module:
    norm = nn.BatchNorm2d(outputs)
    nn.init.constant_(norm.weight, 0.5)
    conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(conv, norm, nn.SiLU())


def _pictures(batch: int, side: int) -> dict[str, torch.Tensor]:
    return {"input": torch.rand(batch, 3, side, side)}


@torch.no_grad()
def _calibrated(module: nn.Module, side: int = 96) -> nn.Module:
    """With the statistics of its batch norms taken from random pictures."""
    module.eval()
    norms = {name: m for name, m in module.named_modules() if isinstance(m, nn.BatchNorm2d)}
    for name, norm in norms.items():
        norm.train().momentum = 1.0
        if name.endswith("bn3"):
            norm.weight.fill_(RESIDUAL_GAIN)
    module(torch.rand(2, 3, side, side))
    for norm in norms.values():
        norm.running_var += 0.1
    return module.eval()
