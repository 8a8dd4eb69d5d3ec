"""WGSL has no atomic functions on textures, so an image that has any becomes a storage buffer.

The buffer starts with the image's size. Its rows may be padded, as copies of textures need.

    layout(r32ui) uniform uimage2D counts;      struct CountsImage {
                                                    size: vec3<u32>,
                                                    row_length: u32,
                                                    texels: array<atomic<u32>>,
                                                }
    imageAtomicAdd(counts, at, 1u);             counts_atomicAdd(vec3(at, 0), 1u);
"""

from __future__ import annotations

from wgconv.compiler.ir import build, tree, types, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.image_functions import FUNCTIONS, roles
from wgconv.compiler.ir.layout import layout_of
from wgconv.compiler.ir.module import Function, Module, Space, Variable
from wgconv.compiler.ir.positions import error
from wgconv.compiler.ir.tree import Builtin, Expression, Statement
from wgconv.compiler.ir.types import BOOL, INT, UINT, VOID, Array, Field, ImageType, Struct
from wgconv.compiler.passes.lowering.bindings import by_source

_IVEC3, _UVEC3 = types.vector(INT, 3), types.vector(UINT, 3)


def lower_image_atomics(module: Module) -> None:
    if not any(variable.space is Space.HANDLE for variable in module.used):
        return
    atomic = {
        walk.root(node.arguments[0])
        for function in module.functions
        for node in walk.find(function.body, has.BUILTIN)
        if isinstance(node, Builtin) and node.name.startswith("imageAtomic")
    }
    for group in by_source(module):
        if any(variable in atomic for variable, _ in group):
            for variable, _ in group:
                _make_buffer(module, variable)
    functions: dict[tuple[Variable, str], Function] = {}

    def rule(node: tree.TreeNode) -> tree.TreeNode:
        if not isinstance(node, Builtin) or node.name not in FUNCTIONS:
            return node
        handle, *rest = node.arguments
        buffer, image = walk.root(handle), handle.type
        if buffer is None or buffer.space is not Space.STORAGE or not isinstance(image, ImageType):
            return node
        if node.name == "imageSize":
            return _size(buffer, image)
        values = rest[1 : len(roles(node.name, image)) - 1]  # Scopes and semantics are dropped.
        if (buffer, node.name) not in functions:
            functions[buffer, node.name] = _function(buffer, node, values)
            module.items.append(functions[buffer, node.name])
        padding = [build.number(INT, 0)] * (3 - types.size_of(rest[0].type))
        at = tree.Construct(_IVEC3, [rest[0], *padding]) if padding else rest[0]
        return tree.Call(node.type, functions[buffer, node.name], [at, *values])

    if atomic:
        walk.rewrite_functions(module, has.BUILTIN, rule)


def _make_buffer(module: Module, variable: Variable) -> None:
    image, resource = variable.type, variable.resource
    assert resource is not None
    if not isinstance(image, ImageType) or not (resource.format or "").startswith("r32"):
        needed = "the format r32i, r32ui or r32f"
        raise error(variable.position, f"{variable.name} needs {needed} for atomic functions")
    members = {"size": _UVEC3, "row_length": UINT, "texels": Array(image.scalar, None)}
    fields = {name: Field(name, type) for name, type in members.items()}
    struct = Struct(f"{variable.name[0].upper()}{variable.name[1:]}Image", fields)
    module.items.insert(module.items.index(variable), struct)
    variable.type, variable.space, variable.written = struct, Space.STORAGE, True
    resource.block, resource.image, resource.access = layout_of(struct), image, "read_write"


def _size(buffer: Variable, image: ImageType) -> Expression:
    size = build.swizzle(build.member(build.name(buffer), "size"), range(image.size_axes))
    if image.is_cube and image.size_axes == 3:
        size = build.binary("/", size, tree.Literal(_UVEC3, (1, 1, 6)))
    return build.convert(size, INT)


def _function(buffer: Variable, call: Builtin, values: list[Expression]) -> Function:
    """Outside the image, it writes nothing and gives zero."""
    names = ("expected", "value")[2 - len(values) :]
    parameters = [Variable("at", _IVEC3, Space.PARAMETER)]
    parameters += [Variable(n, x.type, Space.PARAMETER) for n, x in zip(names, values, strict=True)]
    at, *operands = map(build.name, parameters)
    size, row_length, texels = (
        build.member(build.name(buffer), name) for name in ("size", "row_length", "texels")
    )
    body: list[Statement] = []
    place = build.let("place", build.convert(at, UINT), body)
    zero = None if call.type is VOID else build.number(call.type, 0)
    outside = tree.Native(BOOL, "any", [build.binary(">=", place, size)])
    body.append(build.when(outside, tree.Jump("return", zero)))
    x, y, z = (build.swizzle(place, [axis]) for axis in range(3))
    row = build.binary("+", build.binary("*", z, build.swizzle(size, [1])), y)
    texel = build.index(texels, build.binary("+", build.binary("*", row, row_length), x))
    verb = call.name[5].lower() + call.name[6:]
    if verb == "store":
        body.append(tree.Assign(texel, build.swizzle(operands[0], [0])))
    elif verb == "load":
        others = [build.number(texel.type, channel) for channel in (0, 0, 1)]
        body.append(tree.Jump("return", tree.Construct(call.type, [texel, *others])))
    else:
        done = Builtin(call.type, verb, [build.reference(texel), *operands], call.own_traits)
        body.append(tree.Evaluate(done) if zero is None else tree.Jump("return", done))
    name, effects = f"{buffer.name}_{verb}", verb != "load"
    return Function(name, call.type, parameters, tree.Block(body), has_effects=effects)
