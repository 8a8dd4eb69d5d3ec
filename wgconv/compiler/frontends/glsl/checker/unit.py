"""A whole shader: its declarations in order, its functions, and what holds between them."""

from __future__ import annotations

from dataclasses import replace

from wgconv.compiler.frontends.glsl import syntax
from wgconv.compiler.frontends.glsl.checker.calls import signature_of
from wgconv.compiler.frontends.glsl.checker.resources import Resources
from wgconv.compiler.frontends.glsl.checker.statements import Statements
from wgconv.compiler.frontends.glsl.checker.variables import MEMORY, allow_only
from wgconv.compiler.frontends.semantics import modules, specialization
from wgconv.compiler.frontends.semantics.context import UnsupportedSymbol
from wgconv.compiler.frontends.semantics.modules import MAX_CALL_DEPTH, MAX_INVOCATIONS
from wgconv.compiler.ir import tree, types, walk
from wgconv.compiler.ir.module import Function, Module, Space, Variable
from wgconv.compiler.ir.positions import Position, combined, error
from wgconv.compiler.options import Options
from wgconv.errors import TranslationError


def check(unit: syntax.Unit, options: Options) -> Module:
    """Resolve names and types."""
    return specialization.in_rounds(options, lambda context: _Checker(context).unit(unit))


class _Checker(Resources, Statements):
    def unit(self, unit: syntax.Unit) -> Module:
        context = self.context
        try:
            on_layouts = self._declarations(unit)
        except TranslationError as problem:
            context.errors.append(problem)
        if context.errors:
            raise combined(context.errors)
        self.number_bindings()
        self.finish_blocks()
        main = self._main(unit.position)
        main.body = tree.Block([*context.startup, *main.body.statements])
        main.comments = replace(main.comments, leading=(*on_layouts, *main.comments.leading))
        self._trace_calls(main, [], set())
        module = modules.assemble(context, main)
        module.opening, module.closing = unit.opening, unit.closing
        return module

    def _declarations(self, unit: syntax.Unit) -> list[str]:
        """Check them in order. Gives the comments on those that leave nothing to hold them."""
        comments: list[str] = []
        for node in unit.declarations:
            match node:
                case syntax.FunctionDefinition():
                    self._function(node)
                case syntax.InterfaceBlock():
                    self.block(node)
                case syntax.QualifierDeclaration():
                    self._qualifiers(node)
                    comments += filter(None, (*node.comments.leading, node.comments.trailing))
                case syntax.VariableDeclaration():
                    try:
                        if "uniform" in node.qualifiers.words:
                            self.uniforms(node)
                        else:
                            self.globals(node)
                    except TranslationError as problem:
                        self.recover(problem, node)
        return comments

    def _qualifiers(self, node: syntax.QualifierDeclaration) -> None:
        words = node.qualifiers.words
        if any(item.name == "buffer_reference" for item in node.qualifiers.layout):
            for name in node.names:
                self.buffer_reference(name.name)
        elif "in" in words:
            for item in node.qualifiers.layout:
                if not item.name.startswith("derivative_group"):  # Their use is refused.
                    self._local_size(item)
        elif storage := words.keys() & {"buffer", "uniform", "shared"}:
            self.set_defaults(node.qualifiers, min(storage))
        else:
            self.requalify(node)

    def _local_size(self, item: syntax.LayoutQualifier) -> None:
        letter = item.name.removeprefix("local_size_").removesuffix("_id")
        if letter not in ("x", "y", "z") or letter == item.name or item.value is None:
            raise error(item.position, f"{item.name} is not a layout of a compute shader's input")
        if self.context.local_size:
            raise error(item.position, "the local size must be set before gl_WorkGroupSize is used")
        axis = self.context.axes["xyz".index(letter)]
        if item.name.endswith("_id"):
            axis.id = self.layout_number(item)
            return
        size = self.integer(item.value, item.name)
        if not 0 < self.layout_number(item) <= MAX_INVOCATIONS:
            raise error(item.position, f"{item.name} must be from 1 to {MAX_INVOCATIONS}")
        if axis.size is not None and axis.size.value != size.value:
            raise error(item.position, f"{item.name} is already {axis.size.value}")
        axis.size = size

    def _function(self, node: syntax.FunctionDefinition) -> None:
        context = self.context
        if "spirv_instruction" in node.qualifiers.words:
            context.scopes[0][node.name] = UnsupportedSymbol(f"SPIR-V instructions ({node.name})")
            return
        allow_only(node.qualifiers, {"const"}, "a function")
        result = self.type(node.result)
        if result is not types.VOID:
            self.require_complete(result, f"the result of {node.name}", node.position)
        parameters = [self._parameter(parameter) for parameter in node.parameters]
        function = self._declared(Function(node.name, result, parameters, tree.Block([])), node)
        function.precise |= "precise" in node.qualifiers.words
        leading = (*filter(None, function.comments.leading), *node.comments.leading)
        function.comments = replace(node.comments, leading=leading)
        if node.body is None:
            return
        if function in context.defined:
            raise error(node.position, f"{node.name} is already defined with these parameters")
        context.defined.add(function)
        function.parameters, function.position = parameters, node.position
        context.function = function
        with context.scope():
            for parameter in parameters:
                if parameter.name:
                    context.declare(parameter.name, parameter, parameter.position)
                parameter.name = parameter.name or "unused"
            function.body = self.body(node.body)
        context.function = None
        context.items.append(function)

    def _declared(self, function: Function, node: syntax.FunctionDefinition) -> Function:
        """The function itself, or the one that an earlier prototype made."""
        overloads = self.context.scopes[0].get(node.name)
        if not isinstance(overloads, list):
            overloads = []
            self.context.declare(node.name, overloads, node.position)
        signature = signature_of(function)
        for other in overloads:
            if signature_of(other).parameters == signature.parameters:
                if signature_of(other) != signature:
                    raise error(node.position, f"{node.name} differs from its earlier declaration")
                return other
        overloads.append(function)
        return function

    def _parameter(self, node: syntax.ParameterDeclaration) -> Variable:
        words = node.qualifiers.words
        allow_only(node.qualifiers, {"in", "out", "inout", "const"} | MEMORY, "a parameter")
        type = self.array_of(self.type(node.type), node.dimensions)
        space = Space.PARAMETER
        if "inout" in words or "out" in words:
            space = Space.INOUT if "inout" in words or "in" in words else Space.OUT
        is_bound = types.is_handle(type) or types.is_array_of_handles(type)
        if not (is_bound and space is Space.PARAMETER):
            self.require_complete(type, node.name or "a parameter", node.position)
        readonly = "const" in words or is_bound
        return Variable(
            node.name, type, space, node.position, readonly=readonly, precise="precise" in words
        )

    def _main(self, position: Position) -> Function:
        name = self.context.options.entry_point or "main"
        overloads = self.context.lookup(name)
        if not isinstance(overloads, list) or overloads[0] not in self.context.defined:
            raise error(position, f"the shader has no function {name}")
        for function in overloads:
            if function.parameters or function.result is not types.VOID:
                raise error(function.position, f"{name} must be void and have no parameters")
        overloads[0].name = "main"
        return overloads[0]

    def _trace_calls(self, function: Function, path: list[Function], done: set[Function]) -> None:
        """Find recursion and missing definitions, and which functions have effects."""
        path.append(function)
        effects = function in self.context.writers
        for call in walk.calls(function):
            callee = call.function
            if callee in path:
                raise error(call.position, f"{callee.name} is recursive, which GLSL forbids")
            if callee not in self.context.defined:
                raise error(call.position, f"{callee.name} is declared but never defined")
            if len(path) > MAX_CALL_DEPTH:
                raise error(call.position, f"calls nest more than {MAX_CALL_DEPTH} deep")
            if callee not in done:
                self._trace_calls(callee, path, done)
            effects = effects or callee.has_effects
        function.has_effects = effects
        done.add(path.pop())
