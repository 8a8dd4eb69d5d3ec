"""The functions on images and samplers, whose parameters follow from the first one's type."""

from __future__ import annotations

from wgconv.compiler.frontends.semantics.context import Context, Unsupported, is_plain_constant
from wgconv.compiler.frontends.semantics.conversions import coerce
from wgconv.compiler.frontends.semantics.places import note_read, note_write
from wgconv.compiler.ir import build, tree, types
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.image_functions import FUNCTIONS, roles
from wgconv.compiler.ir.positions import Position, error
from wgconv.compiler.ir.tree import Expression
from wgconv.compiler.ir.types import FLOAT, INT, ImageType, Type


def call(
    context: Context, name: str, arguments: list[Expression], position: Position
) -> Expression:
    kinds, _ = FUNCTIONS[name]
    image = arguments[0].type if arguments else types.VOID
    if not isinstance(image, ImageType) or image.kind not in kinds or not _takes(name, image):
        raise error(position, f"{name} does not take {image} as its first argument")
    result, *wanted = roles(name, image)
    handle, *rest = arguments
    if wanted[-1:] == ["channel"] and len(rest) == len(wanted) - 1:
        rest.append(tree.Literal(INT, 0))
    if "Atomic" in name and len(rest) > len(wanted):  # A scope, and semantics.
        wanted += ["int"] * (5 if "Swap" in name else 3)
    if len(rest) != len(wanted):
        raise error(position, f"{name} takes {len(wanted) + 1} arguments, not {len(arguments)}")
    meanings = _meanings(image)
    if image.shadow or (rest and types.size_of(rest[0].type) == 4):
        meanings["projected"] = types.vector(FLOAT, 4)
    passed = [handle]
    for number, (argument, role) in enumerate(zip(rest, wanted, strict=True), start=2):
        passed.append(coerce(argument, meanings[role], position, f"argument {number} of {name}"))
        if role == "channel" and not (is_plain_constant(argument) and argument.value in range(4)):
            raise error(position, f"the component of {name} must be a constant from 0 to 3")
    samples_integers = kinds == "sampler" and "Gather" not in name and image.scalar is not FLOAT
    if samples_integers and image.axes != 2:
        raise Unsupported(position, f"sampling an integer texture with {name} on {image}")
    has_one_level = image.shadow or samples_integers
    if has_one_level and ("Grad" in name or ("Lod" in name and _level(name, passed) != 0)):
        raise Unsupported(position, f"{name} on {image}, other than at level 0")

    traits = has.RUNTIME | has.GUARDED
    if name in ("imageLoad", "imageAtomicLoad"):
        note_read(context, handle, position, through_handle=True)
    elif name == "imageStore" or "Atomic" in name:
        note_write(context, handle, position, through_handle=True)
    if name == "imageStore" or "Atomic" in name:
        context.note_effect()
        traits |= has.EFFECT
    return tree.Builtin(meanings[result], name, passed, traits, position)


def _level(name: str, arguments: list[Expression]) -> object:
    return build.known(arguments[-2 if "Offset" in name else -1])


def _takes(name: str, image: ImageType) -> bool:
    if image.multisampled or name == "textureSamples":
        return image.multisampled and name in ("texelFetch", "textureSize", "textureSamples")
    if image.is_buffer and image.kind != "image":
        return name in ("texelFetch", "textureSize")
    if image.scalar is FLOAT and name.endswith(("And", "Or", "Xor", "Swap")):
        return False
    if image.shadow and "Fetch" in name:
        return False
    if image.is_cube and any(x in name for x in ("Fetch", "Offset", "Proj")):
        return False
    if "Gather" in name:
        return image.axes == 2 or image.is_cube
    return not (image.arrayed and "Proj" in name)


def _meanings(image: ImageType) -> dict[str, Type]:
    axes, layer = image.axes, image.arrayed
    return {
        "void": types.VOID,
        "int": INT,
        "channel": INT,
        "float": FLOAT,
        "scalar": image.scalar,
        "texel": types.vector(image.scalar, 4),
        "size": types.vector(INT, image.size_axes),
        "at": types.vector(INT, axes + layer),
        "offset": types.vector(INT, axes),
        "offsets": types.Array(types.vector(INT, 2), 4),
        "point": types.vector(FLOAT, axes + layer),
        "point_and_depth": types.vector(FLOAT, min(4, axes + layer + 1)),
        "projected": types.vector(FLOAT, axes + 1),
        "slope": types.vector(FLOAT, axes),
    }
