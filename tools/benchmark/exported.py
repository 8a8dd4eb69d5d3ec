"""Networks that PyTorch exports once, into files from which every side reads them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tools.benchmark.reference import relative_error
from tools.benchmark.workers import Record

OPSET = 20
BEST_DETECTIONS = 10
FRAMES = 32


@dataclass(frozen=True)
class ExportedNetwork:
    """A function of torch_networks.py at one batch size."""

    function: str
    batch: int
    small: bool
    folder: Path

    detects: bool = False
    """Whether its result is a list of detections, whose length depends on the data."""

    def build(self):
        """The module and its inputs, the same in every process."""
        import torch

        from tools.benchmark import torch_networks

        torch.manual_seed(0)
        module, inputs = getattr(torch_networks, self.function)(self.batch, self.small)
        return module.eval().requires_grad_(False), inputs

    def onnx_path(self, precision: str) -> Path:
        return self._path(f"{precision}.onnx")

    def inputs(self) -> dict[str, np.ndarray]:
        return dict(np.load(self._path("inputs.npz")))

    def frames(self) -> list[dict[str, np.ndarray]]:
        """The input, shifted and brightened, so that a detector finds other boxes in each."""
        ((name, x),) = self.inputs().items()
        return [{name: np.roll(x, 5 * i, -1) * (1 + i / 1000)} for i in range(1, FRAMES + 1)]

    def error(self, result: np.ndarray) -> float:
        """Against PyTorch in float64."""
        wanted = np.load(self._path("output.npy"))
        if self.detects:  # Among the weaker detections, rounding decides the order.
            result, wanted = result[:BEST_DETECTIONS], wanted[:BEST_DETECTIONS]
        return relative_error(result, wanted) if result.shape == wanted.shape else np.inf

    def export(self, precision: str) -> Iterator[Record]:
        """A task that writes the model, and with that in fp32 the inputs and the right output."""
        path = self.onnx_path(precision)
        if not path.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            draft = path.with_suffix(".part")
            self._write(precision, draft)
            draft.replace(path)
        yield {}
        yield {}

    def _write(self, precision: str, path: Path) -> None:
        import torch

        module, inputs = self.build()
        if precision == "fp16":
            module = module.half()
        arguments = tuple(cast_floats(x, next(module.parameters()).dtype) for x in inputs.values())
        options = {"dynamo": False} if self.detects else {"dynamo": True, "external_data": False}
        torch.onnx.export(
            module, arguments, path, input_names=list(inputs), opset_version=OPSET, **options
        )
        if precision == "fp32":
            np.savez(self._path("inputs.npz"), **{name: x.numpy() for name, x in inputs.items()})
            place = "cuda" if torch.cuda.is_available() and not self.detects else "cpu"
            exact = (cast_floats(x, torch.float64).to(place) for x in arguments)
            np.save(self._path("output.npy"), module.to(place, torch.float64)(*exact).cpu().numpy())

    def _path(self, ending: str) -> Path:
        return self.folder / f"{self.function}-{self.batch}{'-small' * self.small}.{ending}"


def cast_floats(tensor, dtype):
    return tensor.to(dtype) if tensor.is_floating_point() else tensor
