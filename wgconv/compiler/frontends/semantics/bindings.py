"""What the host binds: arrays of bindings, and the formats of storage images."""

from __future__ import annotations

from dataclasses import replace

from wgconv.compiler.frontends.semantics.context import Context, suggestion
from wgconv.compiler.ir import formats
from wgconv.compiler.ir.comments import Comments
from wgconv.compiler.ir.module import Resource, Variable
from wgconv.compiler.ir.positions import error
from wgconv.compiler.ir.types import Array, ImageType, Type

MAX_SLOT = {"set": 255, "binding": 65535}
MAX_ELEMENTS = 64
"""In an array of bindings."""


def split(context: Context, variable: Variable, type: Type) -> tuple[Variable, ...]:
    """What is bound: the variable, or one for each element if its type is to be an array."""
    resource = variable.resource
    if not isinstance(type, Array) or type.length is None or resource is None:
        return (variable,)
    if resource.source is None:
        raise error(variable.position, "a push_constant block cannot be an array")
    for number in range(type.length):
        source = (*resource.source, number) if number else resource.source
        own = replace(resource, source=source, names=(f"{variable.name}[{number}]",))
        element = replace(variable, name=f"{variable.name}_{number}", resource=own, elements=())
        variable.elements += (element,)
        variable.comments = Comments()
    variable.type = type
    context.binding_arrays.append(variable)
    return variable.elements


def beyond_splitting(type: Type) -> str:
    """What keeps an array of bindings from becoming a variable for each element, or ""."""
    if not isinstance(type, Array):
        return ""
    if isinstance(type.element, Array) or (type.length or MAX_ELEMENTS + 1) > MAX_ELEMENTS:
        return f"arrays of bindings, other than those of one fixed length up to {MAX_ELEMENTS}"
    return ""


def choose_format(context: Context, variable: Variable, image: ImageType, own: str) -> None:
    """Give a storage image the format that it declares, the caller's, or a default."""
    resource, options = variable.resource, context.options
    assert resource is not None
    name = resource.names[0]
    given = options.formats.get(name, options.formats.get(name.partition("[")[0]))
    if own and formats.scalar_of(own) is not image.scalar:
        raise error(variable.position, f"the format of {name} does not suit {image}")
    if given is not None:
        known = [x for x in formats.WGSL_NAMES.values() if formats.scalar_of(x) is image.scalar]
        if given not in ([own] if own else known):
            wanted = own or f"one of {', '.join(known)}"
            raise ValueError(f"the format of {name} must be {wanted}, not {given!r}")
    resource.format = own or given or formats.default(image.scalar, options.precision)
    resource.formatless = not own


def reject_unknown_formats(context: Context) -> None:
    images = [r.names[0] for r in declared(context) if r.format]
    for name in context.options.formats:
        if name not in images and f"{name}[0]" not in images:
            hint = suggestion(name, images) or f"; it has {', '.join(images) or 'none'}"
            raise ValueError(f"the shader has no storage image {name!r}{hint}")


def declared(context: Context) -> list[Resource]:
    items = context.items
    return [item.resource for item in items if isinstance(item, Variable) and item.resource]
