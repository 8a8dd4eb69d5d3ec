"""ONNX sequences and optionals. A sequence is a tuple of values, so no tensor is copied for one."""

from wgconv.builder import Builder, axis_of
from wgconv.execution.steps import Item
from wgconv.frontends.onnx.table import Values, operator
from wgconv.ir import INT64, Array, Value


@operator("SequenceEmpty")
def sequence_empty(g: Builder, *, dtype: int = 1) -> list[Values]:
    return [()]


@operator("SequenceConstruct")
def sequence_construct(g: Builder, *parts: Value) -> list[Values]:
    return [parts]


@operator("SequenceLength")
def sequence_length(g: Builder, sequence: Values) -> Value:
    return Value.literal(len(sequence), INT64)


@operator("SequenceAt")
def sequence_at(g: Builder, sequence: Values, position: int) -> Value:
    return sequence[_index(sequence, position)]


@operator("SequenceInsert")
def sequence_insert(
    g: Builder, sequence: Values, tensor: Value, position: int | None = None
) -> list[Values]:
    at = len(sequence) if position in (None, len(sequence)) else _index(sequence, position or 0)
    return [(*sequence[:at], tensor, *sequence[at:])]


@operator("SequenceErase")
def sequence_erase(g: Builder, sequence: Values, position: int = -1) -> list[Values]:
    at = _index(sequence, position)
    return [sequence[:at] + sequence[at + 1 :]]


@operator("SplitToSequence")
def split_to_sequence(
    g: Builder, x: Value, split: Array | None = None, *, axis: int = 0, keepdims: bool = True
) -> list[Values]:
    axis = axis_of(x, axis)
    total = x.shape[axis]
    if split is not None and split.ndim:
        sizes = split.ravel().tolist()
    else:
        size = 1 if split is None else int(split)
        sizes = [min(size, total - start) for start in range(0, total, max(size, 1))]
    if sum(sizes) != total:
        raise ValueError(f"cannot split axis {axis} of {x.shape} into parts of {split}")
    parts = g.split(x, axis, sizes) if sizes else []
    if split is None and not keepdims:
        parts = [g.reshape(part, x.shape[:axis] + x.shape[axis + 1 :]) for part in parts]
    return [tuple(parts)]


@operator("ConcatFromSequence")
def concat_from_sequence(
    g: Builder, sequence: Values, *, axis: int, new_axis: bool = False
) -> Value:
    if not sequence:
        raise ValueError("the sequence is empty")
    parts = [g.unsqueeze(part, [axis]) for part in sequence] if new_axis else sequence
    return g.concat(parts, axis_of(parts[0], axis))


@operator("Optional", "OptionalGetElement")
def present(g: Builder, element: Item) -> list[Item]:
    """An optional that holds something is that thing. No operator here makes an empty one."""
    return [element]


@operator("OptionalHasElement")
def optional_has_element(g: Builder, optional: Item | None = None) -> Value:
    return Value.literal(optional is not None)


def _index(sequence: Values, position: int) -> int:
    if not -len(sequence) <= position < len(sequence):
        raise ValueError(f"there is no position {position} in a sequence of {len(sequence)}")
    return position % len(sequence)
