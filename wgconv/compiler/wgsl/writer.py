"""Writes a lowered module as WGSL."""

from __future__ import annotations

from dataclasses import dataclass

from wgconv.compiler.capabilities import FEATURES
from wgconv.compiler.ir import tree, types
from wgconv.compiler.ir.module import POINTERS, Function, Module, Resource, Space, Variable
from wgconv.compiler.ir.types import Array, ImageType, Struct
from wgconv.compiler.wgsl.expressions import words
from wgconv.compiler.wgsl.names import Named, Names
from wgconv.compiler.wgsl.spelling import PAIR_ALIASES, texture_shape
from wgconv.compiler.wgsl.statements import StatementWriter

_MAX_HEAD = 100


@dataclass(frozen=True, slots=True)
class Output:
    text: str
    names: Names
    features: tuple[str, ...]
    """What a device must have for its types, functions and attributes."""
    predeclared: frozenset[str]
    """All of WGSL's own names that the text uses."""


def write(module: Module) -> Output:
    displaced: set[Named] = set()
    while True:
        writer = _ModuleWriter(module, Names(displaced))
        output = writer.output()
        if not writer.names.clashed:
            return output


class _ModuleWriter(StatementWriter):
    def __init__(self, module: Module, names: Names) -> None:
        super().__init__(names, module.capabilities)
        self.module = module
        self._attributes: set[str] = set()

    def output(self) -> Output:
        module = self.module
        self.names.declare(module.main)
        # What the host refers to has the first choice of names.
        for item in sorted(module.items, key=lambda item: not isinstance(item, Variable)):
            if item is not module.main:
                self.names.declare(item)
        written: dict[Variable | Struct | Function, list[str]] = {
            item: self._piece(item) for item in module.items if not isinstance(item, Struct)
        }
        while unwritten := [struct for struct in self.structs if struct not in written]:
            written.update({struct: self._piece(struct) for struct in unwritten})
        body: list[str] = []
        apart = False
        for item in module.items:
            if lines := written.get(item):
                is_long = not isinstance(item, Variable)
                if body and (apart or is_long or item.comments.leading[:1] == ("",)):
                    body.append("")
                body += lines
                apart = is_long
        for helper in self.helpers:
            for word in words(helper.text):
                self.own(word)
            body += ["", f"fn {self.names.use(helper)}{helper.text}"]
        return self._finished(body)

    def _finished(self, body: list[str]) -> Output:
        module = self.module
        subgroups = any(name.startswith(("subgroup", "quad")) for name in self.predeclared)
        subgroups |= any("subgroup" in each.attribute for each in module.main.parameters)
        directives = ["enable f16;"] * ("f16" in self.predeclared)
        if module.capabilities.uniformity_directive and "workgroupBarrier" in self.predeclared:
            directives.append("enable chromium_disable_uniformity_analysis;")
        if self._has_matrices:
            directives.append("enable chromium_experimental_subgroup_matrix;")
        if subgroups and module.capabilities.subgroup_directive:
            # GLSL lets a subgroup operation stand where only some invocations reach it.
            directives += ["enable subgroups;", "diagnostic(off, subgroup_uniformity);"]
        if self._has_matrices:
            directives.append("diagnostic(off, chromium.subgroup_matrix_uniformity);")
        aliases = [
            f"alias {name} = {meaning};"
            for name, meaning in PAIR_ALIASES.items()
            if name in self.predeclared and not self.capabilities.int64
        ]
        parts = (module.opening, directives, aliases, body, module.closing)
        text = "\n\n".join(filter(None, ("\n".join(part).strip("\n") for part in parts))) + "\n"
        return Output(text, self.names, self._features(subgroups), frozenset(self.predeclared))

    @property
    def _has_matrices(self) -> bool:
        return any(name.startswith("subgroup_matrix") for name in self.predeclared)

    def _features(self, subgroups: bool) -> tuple[str, ...]:
        used = self.predeclared
        needed = {
            FEATURES["float16"]: "f16" in used,
            "subgroups": subgroups,
            "subgroup-barrier": "subgroupBarrier" in used,
            FEATURES["int64"]: self.capabilities.int64 and not used.isdisjoint(("i64", "u64")),
            FEATURES["int64_atomics"]: any(scalar.bits == 64 for scalar in self.atomics),
            FEATURES["subgroup_matrices"]: self._has_matrices,
            FEATURES["float64"]: "f64" in used,
            FEATURES["coherent_memory"]: "@coherent" in self._attributes,
            FEATURES["volatile_memory"]: "@volatile" in self._attributes,
        }
        return tuple(feature for feature, is_needed in needed.items() if is_needed)

    def _piece(self, item: Variable | Struct | Function) -> list[str]:
        self.lines = []
        self.comments(item.comments.leading)
        if isinstance(item, Variable):
            self.line(f"{self._global(item)};")
        elif isinstance(item, Struct):
            self._struct(item)
        else:
            with self.names.scope():
                self._function(item)
        self.trailing(item.comments.trailing)
        return self.lines

    def _struct(self, struct: Struct) -> None:
        self.line(f"struct {self.names.use(struct)} {{")
        with self.indented():
            for field in struct.fields.values():
                self.comments(field.comments.leading)
                size = "" if field.size is None else f"@size({field.size}) "
                self.line(f"{size}{self.names.field(struct, field.name)}: {self.type(field.type)},")
                self.trailing(field.comments.trailing)
        self.line("}")

    def _global(self, variable: Variable) -> str:
        name, space, value = self.names.use(variable), variable.space, variable.initializer
        if space is Space.CONST and value is not None:
            return f"const {name} = {self.expression(value)}"
        if space is Space.OVERRIDE and value is not None:
            number = "" if variable.id is None else f"@id({variable.id}) "
            default = self.expression(value, typed=False)
            return f"{number}override {name}: {self.type(variable.type)} = {default}"
        slot = ""
        if variable.resource is not None:
            slot = "@group({}) @binding({}) ".format(*variable.resource.slot)
        if space is Space.HANDLE:
            return f"{slot}var {name}: {self._handle_type(variable)}"
        qualifiers = self.own(space.value)
        if space is Space.STORAGE and variable.resource is not None:
            qualifiers += f", {self.own(variable.resource.access)}"
            slot += self._memory_attributes(variable.resource)
        text = f"{slot}var<{qualifiers}> {name}: {self._variable_type(variable)}"
        return text if value is None else f"{text} = {self.expression(value, typed=False)}"

    def _memory_attributes(self, resource: Resource) -> str:
        if resource.access != "read_write":  # Nothing can change it during the dispatch.
            return ""
        attributes = []
        if resource.coherent and self.capabilities.coherent_memory:
            attributes.append("@coherent")
        if resource.volatile and self.capabilities.volatile_memory:
            attributes.append("@volatile")
        self._attributes.update(attributes)
        return "".join(f"{attribute} " for attribute in attributes)

    def _variable_type(self, variable: Variable) -> str:
        length, type = variable.length, variable.type
        if length is None or not isinstance(type, Array):
            return self.type(type)
        count = self.expression(length, typed=False)
        if isinstance(length, tree.Binary) and length.operator in ("<<", ">>"):
            count = f"({count})"  # It would upset the template.
        return f"{self.own('array')}<{self.type(type.element)}, {count}>"

    def _handle_type(self, variable: Variable) -> str:
        image, resource = variable.type, variable.resource
        assert resource is not None
        if not isinstance(image, ImageType):
            return self.own("sampler_comparison" if resource.compares else "sampler")
        shape = texture_shape(image)
        if image.shadow:
            return self.own(f"texture_depth_{shape}")
        if resource.format is None:
            return f"{self.own(f'texture_{shape}')}<{self.type(image.scalar)}>"
        texel = f"{self.own(resource.format)}, {self.own(resource.access)}"
        return f"{self.own(f'texture_storage_{shape}')}<{texel}>"

    def _function(self, function: Function) -> None:
        if function is self.module.main:
            sizes = list(self.module.local_size)
            while len(sizes) > 1 and isinstance(sizes[-1], tree.Literal) and sizes[-1].value == 1:
                sizes.pop()
            texts = [
                str(x.value) if isinstance(x, tree.Literal) else self.expression(x) for x in sizes
            ]
            separator = " * " if self.module.flattened else ", "
            self.line(f"@compute @workgroup_size({separator.join(texts)})")
        head = f"fn {self.names.use(function)}("
        result = "" if function.result is types.VOID else f" -> {self.type(function.result)}"
        type_names = [self._parameter_type(parameter) for parameter in function.parameters]
        parameters = []
        for parameter, type_name in zip(function.parameters, type_names, strict=True):
            is_input = parameter.attribute and function is self.module.main
            attribute = f"@builtin({parameter.attribute}) " if is_input else ""
            parameters.append(f"{attribute}{self.names.declare(parameter)}: {type_name}")
        one_line = f"{head}{', '.join(parameters)}){result} {{"
        if len(one_line) <= _MAX_HEAD:
            self.line(one_line)
        else:
            self.line(head)
            with self.indented():
                for text in parameters:
                    self.line(f"{text},")
            self.line(f"){result} {{")
        with self.indented():
            self.statements(function.body)
        self.line("}")

    def _parameter_type(self, parameter: Variable) -> str:
        type_name = self.type(parameter.type)
        if parameter.space in POINTERS:
            return f"{self.own('ptr')}<{self.own('function')}, {type_name}>"
        return type_name
