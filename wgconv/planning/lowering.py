"""From a graph to a schedule: choose each value's storage, and let each operator launch kernels.

Transposes, slices, broadcasts and reshapes launch nothing. Their results are strided views, which
are copied only for a reader that needs its input dense, and then once for a whole chain of them.
A result that is only concatenated is written straight to its place.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
import numpy.typing as npt

from wgconv.ir import (
    FLOAT,
    HALF,
    Array,
    Buffer,
    Constant,
    DType,
    Graph,
    Layout,
    Node,
    Op,
    Operand,
    Shape,
    StorageFormat,
    Target,
    Value,
    stored_elements,
)
from wgconv.ir.storage import stored_strides
from wgconv.ops.convert import Convert
from wgconv.planning.launch_cache import KnownLaunches, LaunchCache, launch_key
from wgconv.planning.schedule import Allocation, Launch, Schedule, StoredConstant
from wgconv.rounding import round_up

_ZEROS = 256
"""The words of a buffer that results which start from zero share, as in clear.comp."""

_MOST_BUFFERS = 8
"""That WebGPU lets any kernel bind."""


def lower(
    graph: Graph,
    target: Target,
    half: bool,
    stored: Sequence[DType] = (),
    known_constants: Mapping[StoredConstant, StoredConstant] | None = None,
    launch_cache: LaunchCache | None = None,
) -> Schedule:
    """Floats inside are stored as float16 if `half`, but for those of nodes marked `float32`.

    Inputs and outputs are row-major and of their element types, but for inputs that are `stored`
    as float16.
    """
    launch_cache = launch_cache or LaunchCache()
    launch_cache.age()
    lowering = _Lowering(graph, target, half, known_constants or {}, launch_cache)
    values = graph.inputs.values()
    inputs = list(map(lowering.declare, values, stored or [value.dtype for value in values]))
    for node in graph.nodes:
        lowering.add(node)
    outputs: list[Operand] = []
    for value in graph.outputs.values():
        outputs.append(lowering.result(value, taken=inputs + outputs))
    launches = lowering.clears + lowering.launches
    return Schedule(launches, inputs, outputs, lowering.status, lowering.failures)


class _Lowering:
    """The Emitter that operators see."""

    def __init__(
        self,
        graph: Graph,
        target: Target,
        half: bool,
        known_constants: Mapping[StoredConstant, StoredConstant],
        launch_cache: LaunchCache,
    ) -> None:
        self._known_constants, self._launch_cache = known_constants, launch_cache
        self.target = self._usual_target = target
        self._float32_target = replace(target, half=False)
        self.launches: list[Launch] = []
        self.clears: list[Launch] = []
        self.status: Allocation | None = None
        self.failures: list[str] = []
        self._floats = HALF if half else FLOAT
        self._outputs = set(graph.outputs.values())
        self._readers: defaultdict[Value, list[Node]] = defaultdict(list)
        for node in graph.nodes:
            for value in node.inputs:
                self._readers[value].append(node)
        self._copies: dict[Value, list[Operand]] = {}  # As it was computed, then its conversions.
        self._producers: dict[Value, Node] = {}
        self._layouts: dict[Value, Layout] = {}  # Those in which views would best be copied.
        self._sizes: dict[Buffer, int] = {}  # Elements, of the tensor that each was allocated for.
        self._constants: dict[StoredConstant, Allocation] = {}
        self._writers: defaultdict[Buffer, list[int]] = defaultdict(list)  # Places in `launches`.
        self._zeros: dict[Buffer, int] = {}  # Cleared buffers, and their words that are in use.
        self._layer = self._operator = ""
        self._only_launched = True  # Whether that is all that the latest operator did.

    def constant(self, constant: Constant, dtype: npt.DTypeLike) -> Allocation:
        stored = StoredConstant(constant, np.dtype(dtype))
        stored = self._known_constants.get(stored, stored)
        nbytes = math.prod(constant.shape) * stored.dtype.itemsize
        return self._constants.setdefault(stored, Allocation(_padded(nbytes), stored))

    def scratch(self, nbytes: int) -> Allocation:
        return Allocation(_padded(nbytes))

    def check(self, failure: str) -> tuple[Allocation, int]:
        self._only_launched = False
        # As a constant that equals no other, it begins as zero and shares no memory.
        self.status = self.status or self.constant(Constant.of(np.zeros(1)), np.uint32)
        self.failures.append(f"layer {self._layer!r}: {failure}")
        return self.status, len(self.failures)

    def launch(
        self,
        shader: str,
        *buffers: Buffer,
        groups: tuple[int, int, int],
        push: Mapping[str, Any] | None = None,
        constants: Mapping[str, int | float | bool] | None = None,
        defines: Mapping[str, int | str] | None = None,
        flops: float = 0.0,
        repeats: int = 1,
    ) -> None:
        allocations = cast(tuple[Allocation, ...], buffers)
        arguments = (allocations, groups, push, constants or {}, defines or {}, flops, repeats)
        self._append(Launch(self._layer, self._operator, shader, *arguments))

    def extend_writers(
        self, operand: Operand, buffer: Buffer, defines: Mapping[str, int], push: Mapping[str, Any]
    ) -> bool:
        self._only_launched = False
        writers = {at: self.launches[at] for at in self._writers[operand.buffer]}
        is_all = self._sizes.get(operand.buffer) == stored_elements(operand.shape, operand.layout)
        can_extend = all(
            all(launch.defines.get(macro) == 0 for macro in defines)
            and len(launch.allocations) < _MOST_BUFFERS
            and buffer not in launch.allocations
            for launch in writers.values()
        )
        if not (writers and is_all and can_extend):
            return False
        for at, launch in writers.items():
            self.launches[at] = replace(
                launch,
                allocations=(*launch.allocations, cast(Allocation, buffer)),
                push={**(launch.push or {}), **push},
                defines={**launch.defines, **defines},
            )
        return True

    def declare(self, value: Value, dtype: DType) -> Operand:
        """Give an input of the graph its memory."""
        operand = self._allocate(value.shape, StorageFormat(Layout.ROW_MAJOR, dtype))
        self._copies[value] = [operand]
        return operand

    def add(self, node: Node) -> None:
        self._layer = node.name
        self.target = self._float32_target if node.float32 else self._usual_target
        self._producers.update(dict.fromkeys(node.outputs, node))
        current = [self._format(value) for value in node.inputs]
        wanted, layout = node.op.layouts(node.shapes, [each.layout for each in current])
        if view := self._view(node):
            other = Layout.NHWC4 if layout is Layout.ROW_MAJOR else Layout.ROW_MAJOR
            self._copies[node.output] = [_as_dense(view, layout) or _as_dense(view, other) or view]
            self._layouts[node.output] = layout
            return
        inputs = []
        for position, value in enumerate(node.inputs):
            as_it_is = node.op.converts_input(position)
            dtype = current[position].dtype if as_it_is else self._inside(node, value)
            view = self._pending_view(value)
            if view and view.dtype == dtype and node.op.reads_views(position):
                inputs.append(view)
            else:
                inputs.append(self._operand(value, StorageFormat(wanted[position], dtype)))
        for value in node.outputs:
            if node.op.starts_from_zero:
                self._copies[value] = [self._zeroed(value, inputs)]
            elif value not in self._copies:  # Else some of the inputs were written into it.
                self._copies[value] = [self._place(node, value, layout)]
        outputs = [self._copies[value][0] for value in node.outputs]
        self._operator = type(node.op).__name__
        self._lower(node.op, inputs, outputs)

    def result(self, value: Value, taken: list[Operand]) -> Operand:
        """An output, in memory that holds nothing else: no constant, and none of `taken`."""
        self._layer = self._producers[value].name
        operand = self._operand(value, _outside(value))
        alone = self._sizes.get(operand.buffer) == value.size
        if alone and operand.buffer not in (other.buffer for other in taken):
            return operand
        return self._converted(operand, operand.format, self._layer)

    def _lower(self, op: Op, inputs: list[Operand], outputs: list[Operand]) -> None:
        """Let an operator launch its kernels, or repeat what it launched for like operands."""
        operands = inputs + outputs
        key, buffers = launch_key(op, self.target, operands), [x.buffer for x in operands]
        if known := self._launch_cache.get(key):
            for launch in known.on(buffers, self._another, self._layer, self._operator):
                self._append(launch)
            return
        first, self._only_launched = len(self.launches), True
        op.lower(self, inputs, outputs)
        if self._only_launched:
            self._launch_cache.put(key, KnownLaunches(buffers, self.launches[first:]))

    def _another(self, earlier: Allocation) -> Allocation:
        """The constant, or as much scratch memory, that an operator asked for at another time."""
        if earlier.constant:
            return self._constants.setdefault(earlier.constant, earlier)
        return self.scratch(earlier.nbytes)

    def _append(self, launch: Launch) -> None:
        self._writers[launch.allocations[0]].append(len(self.launches))
        self.launches.append(launch)

    def _place(self, node: Node, value: Value, layout: Layout) -> Operand:
        """The memory for a result of an operator that would have it in `layout`."""
        op, readers = node.op, self._readers[value]
        if op.converts_result and value in self._outputs and not readers:
            return self._allocate(value.shape, _outside(value))
        layout = layout if len(value.shape) == 4 else Layout.ROW_MAJOR
        storage = StorageFormat(layout, self._inside(node, value))
        private = len(readers) == 1 and value not in self._outputs
        part = self._part_of(readers[0], value, storage) if op.writes_views and private else None
        return part or self._allocate(value.shape, storage)

    def _zeroed(self, value: Value, inputs: Sequence[Operand]) -> Operand:
        """A part of a buffer that is cleared before all other work, for an operator on `inputs`."""
        # The inputs' writers may do its work. They cannot bind one buffer both to read and to
        # write, so those come in pairs.
        writers = (self.launches[at] for x in inputs for at in self._writers[x.buffer])
        read = {allocation for launch in writers for allocation in launch.allocations}
        roomy = (pool for pool, used in self._zeros.items() if used + value.size <= _ZEROS)
        pool = next((pool for pool in roomy if pool not in read), None)
        if pool is None:
            pool, other = self.scratch(4 * _ZEROS), self.scratch(4 * _ZEROS)
            self._zeros |= {pool: 0, other: 0}
            self._operator = "Clear"
            self.launch("clear", pool, other, groups=(1, 1, 1))
            self.clears.append(self.launches.pop())
            del self._writers[pool]
        first = self._zeros[pool]
        self._zeros[pool] += value.size
        self._layouts[value] = Layout.ROW_MAJOR
        words = Operand(pool, (_ZEROS,), *_outside(value))
        return words.viewed(value.shape, stored_strides(value.shape, Layout.ROW_MAJOR), first)

    def _part_of(self, reader: Node, value: Value, storage: StorageFormat) -> Operand | None:
        """Where a value belongs in its reader's result, as in a concatenation."""
        result = reader.outputs[0]
        if len(result.shape) != len(value.shape) or self._inside(reader, result) != storage.dtype:
            return None
        (whole,) = self._copies.get(result) or [self._allocate(result.shape, storage)]
        parts = reader.op.parts(reader.shapes, whole) if whole.format == storage else None
        if parts is None:
            return None
        self._copies[result] = [whole]
        self._layouts[value] = storage.layout
        return parts[reader.inputs.index(value)]

    def _view(self, node: Node) -> Operand | None:
        """The node's result in the memory of its input, if it is a view."""
        if len(node.inputs) != 1 or node.inputs[0].size == 0:
            return None
        (source,) = node.inputs
        if source in self._copies:
            stored = self._copies[source][0]
            if view := node.op.restride(stored):
                return view
            if node.op.is_view:
                dense = self._operand(source, StorageFormat(Layout.ROW_MAJOR, stored.dtype))
                return node.op.restride(dense)
        return None

    def _pending_view(self, value: Value) -> Operand | None:
        """The value as a strided view, if no dense copy of it has been made."""
        latest = self._copies[value][-1] if value in self._copies else None
        return latest if latest and latest.view_strides is not None else None

    def _inside(self, node: Node, value: Value) -> DType:
        """How an input or a result of a node is stored for it."""
        as_declared = value.dtype != FLOAT or node.float32
        return value.dtype if as_declared else self._floats

    def _format(self, value: Value) -> StorageFormat:
        if value not in self._copies:
            return _outside(value)
        first = self._copies[value][0]
        if first.view_strides is None:
            return first.format
        return StorageFormat(self._layouts[value], first.dtype)

    def _operand(self, value: Value, storage: StorageFormat) -> Operand:
        """A value in the given format, converted on the device if it is not there yet."""
        if value.size == 0:
            return self._allocate(value.shape, storage)
        if value.constant is not None:
            in_order = _nhwc4(value.constant) if storage.layout is Layout.NHWC4 else value.constant
            buffer = self.constant(in_order, storage.dtype)
            return Operand(buffer, value.shape, *storage, constant=value.constant)
        copies = self._copies[value]
        for copy in copies:
            if copy.dtype == storage.dtype and (dense := _as_dense(copy, storage.layout)):
                return dense
        if copies[0].view_strides is None:
            copies.append(self._converted(copies[0], storage, self._layer))
        else:
            node = self._producers[value]
            copies.append(self._converted(copies[0], storage, node.name, type(node.op).__name__))
        return copies[-1]

    def _converted(
        self, source: Operand, storage: StorageFormat, layer: str, operator: str = "Convert"
    ) -> Operand:
        """A dense copy, whose time a profile gives to `layer` and `operator`."""
        result = self._allocate(source.shape, storage)
        reader, self._layer, self._operator = self._layer, layer, operator
        self._lower(Convert(storage.layout), [source], [result])
        self._layer = reader
        return result

    def _allocate(self, shape: Shape, storage: StorageFormat) -> Operand:
        elements = stored_elements(shape, storage.layout)
        buffer = self.scratch(elements * storage.dtype.itemsize)
        self._sizes[buffer] = elements
        return Operand(buffer, shape, *storage)


def _outside(value: Value) -> StorageFormat:
    """How a value is stored where a caller sees it."""
    return StorageFormat(Layout.ROW_MAJOR, value.dtype)


def _padded(nbytes: int) -> int:
    """Whole vec4s, and at least one, since nothing empty can be bound."""
    return round_up(nbytes, 16) or 16


def _as_dense(operand: Operand, layout: Layout) -> Operand | None:
    """The operand as a dense tensor in `layout`, if that is how its elements lie already."""
    shape = operand.shape
    if operand.view_strides is None and operand.layout is layout:
        return operand
    # The lanes past the last channel would not hold zeros.
    if operand.origin or (layout is Layout.NHWC4 and (len(shape) != 4 or shape[1] % 4)):
        return None
    axes = zip(shape, operand.strides, stored_strides(shape, layout), strict=True)
    if any(size > 1 and stride != dense for size, stride, dense in axes):
        return None
    return Operand(operand.buffer, shape, layout, operand.dtype)


def _nhwc4(constant: Constant) -> Constant:
    n, c, h, w = constant.shape
    return Constant((n, h, w, round_up(c, 4)), _to_nhwc4, (constant,))


def _to_nhwc4(array: Array) -> Array:
    return np.pad(array.transpose(0, 2, 3, 1), [(0, 0)] * 3 + [(0, -array.shape[1] % 4)])
