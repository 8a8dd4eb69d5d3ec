"""The Loop that ends torchvision's Mask R-CNN, beside onnxruntime, which runs it trip by trip."""

import numpy as np
import pytest

import wgconv
from tests.compare import noise
from tests.frontends.onnx.models import assert_agrees, save
from wgconv.frontends.onnx import mask_pasting
from wgconv.frontends.onnx.formulas import CARRIED, TRIP

# Within, larger than the picture, one pixel, outside at each end, and with its corners exchanged.
BOXES = np.int64(
    [[2, 3, 14, 6], [-4, -2, 30, 19], [5, 5, 5, 5], [-9, 1, -3, 4], [3, 14, 8, 20], [9, 7, 4, 2]]
)


def body():
    """The nodes of the idiom, which give `result`."""
    lines, names = [], {None: '""', TRIP: "i", CARRIED: "earlier"}

    def name_of(formula):
        if formula in names or isinstance(formula, str):
            return names.get(formula, formula)
        if isinstance(formula, int):
            node = f"Constant <value = int64 {{{formula}}}> ()"
        else:
            (operator, *settings), inputs = formula[0].split(), [name_of(x) for x in formula[1:]]
            if operator == "Unsqueeze":
                settings, inputs = [], [*inputs, "first"]
            node = f"{operator} {attributes(settings)} ({', '.join(inputs)})"
        names[formula] = f"v{len(lines)}"
        lines.append(f"{names[formula]} = {node}")
        return names[formula]

    last = name_of(mask_pasting._one_trip())
    return "\n".join(lines).replace(f"{last} =", "result =")


def attributes(settings):
    spelled = {"[1]": "int64[1] {1}", "[0.0]": "float[1] {0}"}
    pairs = (setting.split("=") for setting in settings)
    text = ", ".join(
        f'{k} = "{v}"' if "mode" in k else f"{k} = {spelled.get(v, v)}" for k, v in pairs
    )
    return text and f"<{text}>"


def pasting(folder, nodes):
    text = f"""(float[6, 1, 5, 4] all_masks, int64[6, 4] all_boxes, bool[6] wanted)
        => (float[n, 12, 17] y) {{
        masks = Compress <axis = 0> (all_masks, wanted)
        boxes = Compress <axis = 0> (all_boxes, wanted)
        shape = Shape (masks)
        trips = Gather (shape, zero)
        y = Loop (trips, yes, none) <
            body = paste (int64 i, bool go, float[?, ?, ?] earlier)
            => (bool more, float[?, ?, ?] result) {{ {nodes}  more = Identity (yes) }}
        >
    }}"""
    numbers = {"zero": 0, "first": [0], "height": 12, "width": 17}
    weights = {name: np.int64(number) for name, number in numbers.items()}
    return save(folder, text, yes=np.True_, none=np.zeros((0, 12, 17), np.float32), **weights)


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-5), ("fp16", 3e-3)])
def test_masks_are_pasted_with_no_plan_for_each_box(
    tmp_path, device, planned, precision, tolerance
):
    path = pasting(tmp_path, body())
    model = wgconv.load(path, precision, device=device)
    for boxes, count in [(BOXES, 6), (BOXES[::-1] + 1, 5), (BOXES, 0), (BOXES - 2, 3)]:
        wanted = np.arange(6) < count
        assert_agrees(model, path, noise(6, 1, 5, 4), boxes, wanted, tolerance=tolerance)
    assert len(planned) == 3  # The selection, and for up to 6 and up to 4 masks.


def test_masks_are_pasted_within_a_budget_that_allows_no_padding(tmp_path, device):
    path = pasting(tmp_path, body())
    model = wgconv.load(path, device=device, memory_budget=6_000)
    assert_agrees(model, path, noise(6, 1, 5, 4), BOXES, np.arange(6) != 2)


def test_a_loop_that_differs_from_the_idiom_runs_as_it_is_written(tmp_path, device):
    path = pasting(tmp_path, body().replace("half_pixel", "align_corners"))
    assert_agrees(
        wgconv.load(path, device=device), path, noise(6, 1, 5, 4), BOXES, np.arange(6) < 1
    )
