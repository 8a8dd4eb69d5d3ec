"""The instructions on images, as the IR's functions on them."""

from __future__ import annotations

from dataclasses import replace

from wgconv.compiler.frontends.semantics import images
from wgconv.compiler.frontends.spirv import composites
from wgconv.compiler.frontends.spirv.binary import Instruction
from wgconv.compiler.frontends.spirv.declarations import image_type
from wgconv.compiler.frontends.spirv.errors import InvalidInstruction, NotTranslated, require
from wgconv.compiler.frontends.spirv.memory import Accesses, Pointer, mark_coherent
from wgconv.compiler.frontends.spirv.typing_rules import as_int32, as_kind, as_type, scalar_in
from wgconv.compiler.ir import build, tree, types
from wgconv.compiler.ir.module import Space
from wgconv.compiler.ir.tree import Expression, Statement
from wgconv.compiler.ir.types import FLOAT, INT, ImageType

_OPERANDS = {
    0x1: ("Bias", 1),
    0x2: ("Lod", 1),
    0x4: ("Grad", 2),
    0x8: ("Offset", 1),
    0x10: ("Offset", 1),
    0x20: ("Offsets", 1),
    0x40: ("Sample", 1),
    0x80: ("MinLod", 1),
    0x100: ("Coherent", 1),
    0x200: ("Coherent", 1),
    0x400: ("", 0),
    0x800: ("Coherent", 0),
    0x1000: ("SignExtend", 0),
    0x2000: ("ZeroExtend", 0),
    0x4000: ("", 0),
    0x10000: ("Offsets", 1),
}
"""By the bit of the mask: what it means, and how many ids it takes. Hints have no name."""
_QUERIES = {"ImageQueryLevels": "textureQueryLevels", "ImageQuerySamples": "textureSamples"}


def image_in(handle: Expression) -> ImageType:
    if not isinstance(handle.type, ImageType):
        raise InvalidInstruction(f"it takes an image, not {handle.type}")
    return handle.type


def call(
    body: Accesses, name: str, arguments: list[Expression], instruction: Instruction
) -> Expression:
    return images.call(body.context, name, arguments, body.position(instruction))


def join(body: Accesses, instruction: Instruction) -> None:
    """OpSampledImage, and OpImage, which undoes it."""
    texture, *samplers = map(body.pointer, instruction.operands)
    body.pointers[instruction.result] = replace(texture, sampler=next(iter(samplers), None))


def texel_pointer(body: Accesses, instruction: Instruction) -> None:
    image, at, _ = instruction.operands
    coordinates = body.place(body.take(at, lazily=True), "at")
    body.pointers[instruction.result] = replace(body.pointer(image), texel=coordinates)


def texel(body: Accesses, pointer: Pointer) -> tuple[Expression, Expression]:
    """The image and the coordinates of a pointer to a texel."""
    assert pointer.texel is not None
    handle = body.place_of(replace(pointer, texel=None))
    return handle, _at(image_in(handle), body.use(pointer.texel, lazily=True))


def _leading(vector: Expression, count: int) -> Expression:
    scalar_in(vector.type, "iuf")
    require(types.size_of(vector.type) >= count, f"it needs {count} components")
    return build.swizzle(vector, range(count))


def _at(image: ImageType, coordinates: Expression) -> Expression:
    return as_int32(_leading(coordinates, image.axes + image.arrayed))


def _options(
    body: Accesses, instruction: Instruction, start: int, image: ImageType, allowed: tuple[str, ...]
) -> dict[str, list[Expression]]:
    """The optional operands, whose mask is at `start`."""
    mask, *ids = instruction.operands[start:] or [0]
    found = {}
    for bit, (name, count) in _OPERANDS.items():
        if mask & bit:
            require(len(ids) >= count, "an image operand is missing")
            found[name] = [body.take(ids.pop(0), lazily=True) for _ in range(count)]
    if found.pop("Coherent", None) is not None:
        mark_coherent(body.pointer(instruction.operands[0]))
    own_sign = {"i": "SignExtend", "u": "ZeroExtend"}.get(image.scalar.kind)
    for name in found.keys() - {"", own_sign, *allowed}:
        raise NotTranslated(f"Op{instruction.op} with the image operand {name}")
    require(not ids and not mask & ~sum(_OPERANDS), "it has an unknown image operand")
    if "Offset" in found:
        found["Offset"] = [as_int32(found["Offset"][0])]
    return found


def _give(body: Accesses, instruction: Instruction, result: Expression) -> None:
    """The result may have fewer components than the IR's, and another sign or width."""
    type = body.declarations.value_type(instruction.type)
    scalar = scalar_in(type, "f" if types.component(result.type) is FLOAT else "iu")
    result = build.convert(_leading(result, types.size_of(type)), scalar)
    body.define(instruction.result, result)


def query(body: Accesses, instruction: Instruction) -> None:
    handle = body.place_of(body.pointer(instruction.operands[0]))
    levels = [as_int32(body.take(id)) for id in instruction.operands[1:]]
    size = "imageSize" if image_in(handle).kind == "image" else "textureSize"
    name = _QUERIES.get(instruction.op, size)
    _give(body, instruction, call(body, name, [handle, *levels], instruction))


def fetch(body: Accesses, instruction: Instruction) -> None:
    handle = body.place_of(body.pointer(instruction.operands[0]))
    image = image_in(handle)
    at = _at(image, body.take(instruction.operands[1]))
    options = _options(body, instruction, 2, image, ("Lod", "Sample", "Offset"))
    level = options.get("Sample") or options.get("Lod") or [build.number(INT, 0)]
    arguments = [handle, at, *([] if image.is_buffer else [as_int32(level[0])])]
    name = "texelFetchOffset" if "Offset" in options else "texelFetch"
    _give(body, instruction, call(body, name, arguments + options.get("Offset", []), instruction))


def read(body: Accesses, instruction: Instruction) -> None:
    pointer = body.pointer(instruction.operands[0])
    handle = body.place_of(pointer)
    at = _at(image_in(handle), body.take(instruction.operands[1]))
    _options(body, instruction, 2, image_in(handle), ())
    body.read(Space.STORAGE)
    if pointer.is_coherent:
        body.anchor()
    _give(body, instruction, call(body, "imageLoad", [handle, at], instruction))


def write(body: Accesses, instruction: Instruction) -> None:
    id, coordinates, given = instruction.operands[:3]
    handle = body.place_of(body.pointer(id))
    image = image_in(handle)
    at, value = _at(image, body.take(coordinates)), body.take(given, whole=True)
    _options(body, instruction, 3, image, ())
    value = build.convert(as_kind(value, image.scalar.kind), image.scalar)
    padding = [composites.zero(image.scalar)] * (4 - types.size_of(value.type))
    value = composites.construct(types.vector(image.scalar, 4), [value, *padding])
    store = call(body, "imageStore", [handle, at, value], instruction)
    body.anchor([Space.STORAGE])
    body.emit(tree.Evaluate(store))


def sample(body: Accesses, instruction: Instruction) -> None:
    """Sampling at an explicit level or gradient, and gathering."""
    op, operands = instruction.op, instruction.operands
    compares, gathers, projects = ("Dref" in op), ("Gather" in op), ("Proj" in op)
    handle = _sampled(body, body.pointer(operands[0]), compares)
    image = image_in(handle)
    count = image.axes + image.arrayed
    point = _leading(body.take(operands[1], lazily=True), count + projects)
    extra = [body.take(operands[2], lazily=True)] if compares or gathers else []
    allowed = ("Offset", "Offsets") if gathers else ("Lod", "Grad", "Offset")
    options = _options(body, instruction, 2 + len(extra), image, allowed)
    parts = [part for part in ("Lod", "Grad", "Offset", "Offsets") if part in options]
    require(len(parts) <= 2 - gathers and parts != ["Lod", "Grad"], "its image operands conflict")
    rest = [value for part in parts for value in options[part]]
    before: list[Statement] = []
    if gathers:
        arguments = [point, *extra, *rest] if compares else [point, *rest, as_int32(extra[0])]
    elif compares and count < 4:
        pieces = [point, as_type(extra[0], FLOAT)]
        if projects:
            point = build.let("point", point, before)
            pieces = [_leading(point, count), pieces[1], build.swizzle(point, [count])]
        arguments = [composites.construct(types.vector(FLOAT, count + 1 + projects), pieces), *rest]
    else:
        arguments = [point, *extra, *rest]
    name = "".join(["texture", "Gather" * gathers, "Proj" * projects, *parts])
    result = call(body, name, [handle, *arguments], instruction)
    _give(body, instruction, build.sequence(before, result))


def _sampled(body: Accesses, pointer: Pointer, compares: bool) -> Expression:
    texture = body.place_of(pointer)
    image = image_in(texture)
    if pointer.sampler is None:
        if image.shadow != compares:
            raise NotTranslated("a combined sampler that is used both with and without a depth")
        return texture
    sampler = body.place_of(pointer.sampler)
    require(image.kind == "texture" and sampler.type is types.SAMPLER, "it needs a sampler")
    name = image.name.replace("texture", "sampler") + "Shadow" * compares
    return tree.Construct(image_type(name), [texture, sampler])
