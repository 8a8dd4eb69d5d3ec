"""The structured NumPy dtype of a block, and the check of an array against it."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from wgconv.compiler import Binding, BlockMember
from wgconv.runtime.kernels.blocks import scalar_dtype
from wgconv.runtime.support.checks import DType


def block_dtype(binding: Binding, length: int | None = None) -> DType:
    """That of the block, with `length` elements in its array of open length.

    Without a length, a block that is nothing but such an array gives the dtype of one element.
    """
    members = binding.members
    if length is None and len(members) == 1 and None in members[0].shape and not members[0].offset:
        return _element_dtype(members[0])
    return _struct_dtype(members, binding.size or 0, length or 0)


def _struct_dtype(members: Sequence[BlockMember], size: int, length: int) -> DType:
    formats = [_member_dtype(member, length) for member in members]
    offsets = [member.offset for member in members]
    end = max(offset + format.itemsize for offset, format in zip(offsets, formats, strict=True))
    names = [member.name for member in members]
    return np.dtype(
        {"names": names, "formats": formats, "offsets": offsets, "itemsize": max(size, end)}
    )


def _member_dtype(member: BlockMember, length: int) -> DType:
    shape = [length if side is None else side for side in member.shape]
    return _array_dtype(member, list(zip(member.strides, shape, strict=True)), None)


def _element_dtype(member: BlockMember) -> DType:
    shape = [side or 0 for side in member.shape]
    inner = list(zip(member.strides, shape, strict=True))[1:]
    return _array_dtype(member, inner, member.strides[0])


def _array_dtype(member: BlockMember, axes: list[tuple[int, int]], size: int | None) -> DType:
    """Of `axes`, as strides and lengths, that fill `size` bytes if it is given.

    NumPy's subarrays have no gaps, so padding becomes further components: a vec3 in an array has 4.
    """
    axes.sort(reverse=True)  # A row-major matrix lies as rows.
    strides = [stride for stride, _ in axes]
    if member.scalar is None:
        element = _struct_dtype(member.members, strides[-1] if strides else size or 0, 0)
    else:
        element = scalar_dtype(member)
    if (strides[-1] if strides else size or 0) > element.itemsize:
        strides.append(element.itemsize)
    if not strides:
        return element
    first = axes[0][1] if size is None else size // strides[0]
    inner = [outer // stride for outer, stride in itertools.pairwise(strides)]
    return np.dtype((element, (first, *inner)))


def mismatch(given: DType, binding: Binding) -> str | None:
    """How the elements of a structured array disagree with a block, if they do."""
    members = binding.members
    if not members:
        return None
    if not _is_element(given, members):
        return _misplaced(given, members)
    array = members[-1]
    stride = array.strides[0]
    if len(members) > 1 and array.offset % stride:
        return f"it holds only elements of {array.name!r}, which begin at byte {array.offset}"
    # Plain numbers may be taken several at a time, or split up.
    divides = given.itemsize % stride == 0 or stride % given.itemsize == 0
    if given.itemsize != stride and (array.members or not divides):
        return (
            f"its elements take {given.itemsize} bytes, and {array.name!r} has a stride of {stride}"
        )
    return _misplaced(given, array.members)


def _is_element(given: DType, members: Sequence[BlockMember]) -> bool:
    """Whether `given` stands for an element of the block's last array, and not for the block."""
    fields, last = set(given.names or ()), members[-1]
    if not last.shape or any(member.name in fields for member in members):
        return False
    element_fields = {member.name for member in last.members}
    return len(members) == 1 or (bool(element_fields) and element_fields <= fields)


def _misplaced(given: DType, members: Sequence[BlockMember]) -> str | None:
    """Fields are compared where their names agree, or else in order if there are as many."""
    fields = dict(given.fields or {})
    names = [member.name for member in members]
    if fields.keys().isdisjoint(names) and len(fields) == len(members):
        names = list(fields)
    for name, member in zip(names, members, strict=True):
        if name not in fields:
            continue
        dtype, offset = fields[name][:2]
        if offset != member.offset:
            return f"its field {name!r} is at byte {offset}, and the shader's at {member.offset}"
        if dtype.shape and member.shape:
            stride, wanted = dtype.itemsize // (dtype.shape[0] or 1), max(member.strides)
            if len(dtype.shape) >= len(member.shape) and stride != wanted:
                return f"its field {name!r} has a stride of {stride}, and the shader's of {wanted}"
        if member.members and (problem := _misplaced(dtype.base, member.members)):
            return problem
        if member.scalar and not _holds(dtype.base, scalar_dtype(member)):
            return f"its field {name!r} is {dtype.base}, and the shader's is {member.scalar}"
    return None


def _holds(given: DType, wanted: DType) -> bool:
    return given.itemsize == wanted.itemsize and (given.kind == "f") == (wanted.kind == "f")
