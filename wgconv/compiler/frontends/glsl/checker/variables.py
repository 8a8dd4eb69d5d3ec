"""Structs, and the variables that are not bound to anything: locals, constants, shared memory."""

from __future__ import annotations

from wgconv.compiler.frontends.glsl import syntax
from wgconv.compiler.frontends.glsl.checker import operators
from wgconv.compiler.frontends.glsl.checker.expressions import Expressions
from wgconv.compiler.frontends.semantics import specialization, variables
from wgconv.compiler.frontends.semantics.context import (
    Unsupported,
    UnsupportedSymbol,
    fits_an_override,
    is_plain_constant,
    require_expressible,
    suggestion,
)
from wgconv.compiler.frontends.semantics.variables import MAX_BYTES, MAX_PRIVATE_BYTES
from wgconv.compiler.ir import build, tree, types, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.comments import NO_COMMENTS, Comments
from wgconv.compiler.ir.module import Space, Variable
from wgconv.compiler.ir.positions import MAX_ERRORS, Position, error
from wgconv.compiler.ir.types import Array, Field, Scalar, Struct, Type
from wgconv.errors import TranslationError

HINTS = frozenset(("highp", "mediump", "lowp", "precise", "nonuniformEXT"))
"""The qualifiers that may stand on anything."""
COHERENCE = frozenset(
    f"{scope}coherent" for scope in ("", "device", "queuefamily", "workgroup", "subgroup")
) | {"volatile"}
MEMORY = COHERENCE | {"readonly", "writeonly", "restrict", "nonprivate"}


def allow_only(qualifiers: syntax.Qualifiers, words: frozenset[str] | set[str], what: str) -> None:
    for word, position in qualifiers.words.items():
        if word not in words and word not in HINTS:
            raise error(position, f"{what} cannot be {word}")


def comments_for(comments: Comments, number: int, count: int) -> Comments:
    """One declarator's share of the comments on a declaration of several."""
    if count == 1:
        return comments
    leading = comments.leading if number == 0 else ()
    return Comments(leading, comments.trailing if number == count - 1 else "")


class Variables(Expressions):
    def type(self, node: syntax.TypeName, comments: Comments = NO_COMMENTS) -> Type:
        return self.array_of(self.base_type(node, comments), node.dimensions)

    def base_type(self, node: syntax.TypeName, comments: Comments = NO_COMMENTS) -> Type:
        if node.struct is not None:
            return self._struct(node, node.struct, comments)
        type = self.named_type(node)
        if type is None:
            hint = suggestion(node.name, types.BY_NAME)
            raise error(node.position, f"{node.name} is not a type{hint}")
        return type

    def fields(self, members: list[syntax.VariableDeclaration], owner: str) -> dict[str, Field]:
        fields: dict[str, Field] = {}
        for member in members:
            base = self.type(member.type)
            for number, declarator in enumerate(member.declarators):
                name, position = declarator.name, declarator.position
                if name in fields:
                    raise error(position, f"{owner} already has a member {name}")
                if declarator.initializer is not None:
                    raise error(position, "a member cannot have an initializer")
                type = self.array_of(base, declarator.dimensions)
                self.require_complete(type.element if types.is_open(type) else type, name, position)
                comments = comments_for(member.comments, number, len(member.declarators))
                fields[name] = Field(name, type, comments, "precise" in member.qualifiers.words)
        return fields

    def require_complete(
        self, type: Type, name: str, position: Position, most_bytes: int = MAX_BYTES
    ) -> None:
        variables.require_within_limits(self.context, type, name, position, most_bytes)
        if not operators.is_value(type) and not types.unsupported_feature(type):
            raise error(position, f"{name} cannot be {type}")

    def layout_number(self, item: syntax.LayoutQualifier) -> int:
        if item.value is None:
            raise error(item.position, f"{item.name} needs a value")
        number = self.integer(item.value, item.name)
        value: int = number.value or 0
        if not is_plain_constant(number) or value < 0:
            raise error(item.position, f"{item.name} must be a constant that is not negative")
        return value

    def recover(self, problem: TranslationError, node: syntax.SyntaxNode) -> None:
        """Note a mistake and go on. What it kept from being declared gives no further errors."""
        context = self.context
        defines_type = isinstance(node, syntax.VariableDeclaration) and node.type.struct is not None
        if defines_type or len(context.errors) >= MAX_ERRORS:
            raise problem
        context.errors.append(problem)
        for declarator in node.declarators if isinstance(node, syntax.VariableDeclaration) else ():
            context.scopes[-1].setdefault(declarator.name, UnsupportedSymbol("a faulty variable"))

    def requalify(self, node: syntax.QualifierDeclaration) -> None:
        """`precise a, b;`"""
        allow_only(node.qualifiers, {"invariant"}, "a declaration without a type")
        for name in node.names:
            variable = walk.root(self.place(name))
            if variable is not None:
                variable.precise |= "precise" in node.qualifiers.words

    def locals(self, node: syntax.VariableDeclaration) -> tree.Statement:
        for item in node.qualifiers.layout:
            raise error(item.position, "a local variable cannot have a layout")
        base = self.type(node.type)
        if not types.unsupported_feature(base):  # A buffer reference may be restrict, for one.
            allow_only(node.qualifiers, {"const"}, "a local variable")
        statements: list[tree.Statement] = []
        for declarator in node.declarators:
            try:
                variable, value = self._variable(node, declarator, base)
            except Unsupported as problem:
                symbol = UnsupportedSymbol(problem.feature)
                self.context.declare(declarator.name, symbol, declarator.position)
                if _may_write(declarator.initializer):
                    statements.append(self.unsupported_statement(problem))
                continue
            if value is None and self._gives_length(variable):
                continue
            if variable.readonly and value is not None and value.value is not None:
                build.adopt(variable, value)
                variable.initializer = value
                variable.constant = not value.traits & has.OVERRIDE
            self.context.declare(variable.name, variable, variable.position)
            statements.append(tree.Declare(variable, value))
        return build.splice(statements)

    def globals(self, node: syntax.VariableDeclaration) -> None:
        allow_only(node.qualifiers, {"const", "shared"} | MEMORY, "a variable of a compute shader")
        own_comments = node.type.struct is None
        base = self.type(node.type, NO_COMMENTS if own_comments else node.comments)
        for number, declarator in enumerate(node.declarators):
            try:
                variable = self._global(node, declarator, base)
            except Unsupported as problem:
                symbol = UnsupportedSymbol(problem.feature)
                self.context.declare(declarator.name, symbol, declarator.position)
                continue
            if declarator.initializer is None and self._gives_length(variable):
                continue
            if own_comments:
                variable.comments = comments_for(node.comments, number, len(node.declarators))
            self.context.declare(variable.name, variable, variable.position)
            self.context.items.append(variable)

    def _global(
        self, node: syntax.VariableDeclaration, declarator: syntax.Declarator, base: Type
    ) -> Variable:
        variable, value = self._variable(node, declarator, base)
        position = declarator.position
        for item in node.qualifiers.layout:
            if item.name != "constant_id":
                raise error(item.position, f"{item.name} does not apply to this variable")
            variable.id = self.layout_number(item)
        if "shared" in node.qualifiers.words:
            is_zero = isinstance(value, tree.Construct) and not value.arguments
            if (value is not None and not is_zero) or variable.id is not None:
                raise error(position, "a shared variable cannot have an initializer")
            variable.space = Space.WORKGROUP
            if value is not None:
                variables.clear(self.context, variable, value)
        elif variable.id is not None:
            if not (variable.readonly and isinstance(variable.type, Scalar)):
                raise error(position, "a specialization constant must be a const scalar")
            if value is None or value.value is None:
                raise error(position, f"the default of {variable.name} must be constant")
            specialization.declare(self.context, variable, value)
        else:
            variables.initialize(self.context, variable, value)
        return variable

    def _variable(
        self, node: syntax.VariableDeclaration, declarator: syntax.Declarator, base: Type
    ) -> tuple[Variable, tree.Expression | None]:
        name, position, dimensions = declarator.name, declarator.position, declarator.dimensions
        shared = "shared" in node.qualifiers.words
        length = None
        if shared and dimensions and dimensions[0] is not None:
            length = self.array_length(dimensions[0])
            count: int = length.value or 0
            if count < 1 or not fits_an_override(length):
                self.context.pin(length)
            type: Type = Array(self.array_of(base, dimensions[1:]), max(1, count))
            length = None if count < 1 or isinstance(length, tree.Literal) else length
        else:
            type = self.array_of(base, dimensions)
        require_expressible(type, node.type.position)
        value = None
        if declarator.initializer is not None:
            value = self.initializer(declarator.initializer, type, name)
            type = value.type
        implicit = types.is_open(type) and value is None
        if types.is_open(type) and implicit:
            type = Array(type.element, self.context.lengths.get(position, 1))
        self.require_complete(type, name, position, MAX_BYTES if shared else MAX_PRIVATE_BYTES)
        longest = self.context.options.capabilities.max_array_length
        if longest and isinstance(type, Array) and (type.length or 0) > longest:
            raise Unsupported(position, f"arrays of over {longest} elements in a browser")
        readonly = "const" in node.qualifiers.words
        if readonly and value is None:
            raise error(position, f"{name} is const and needs a value")
        variable = Variable(name, type, position=position, readonly=readonly, length=length)
        variable.precise = "precise" in node.qualifiers.words
        if implicit:
            self.context.implicit.add(variable)
        return variable, value

    def _gives_length(self, variable: Variable) -> bool:
        """Whether a declaration only gives a length to an array that was declared with none."""
        earlier = self.context.scopes[-1].get(variable.name)
        if not isinstance(earlier, Variable) or earlier not in self.context.implicit:
            return False
        assert isinstance(earlier.type, Array)
        if not isinstance(variable.type, Array) or variable.type.element != earlier.type.element:
            return False
        lengths, length = self.context.lengths, variable.type.length or 1
        if lengths.get(earlier.position, 1) > length:
            raise error(variable.position, f"{variable.name} is already indexed beyond {length}")
        lengths[earlier.position] = length
        self.context.implicit.remove(earlier)
        return True

    def _struct(
        self, node: syntax.TypeName, members: list[syntax.VariableDeclaration], comments: Comments
    ) -> Struct:
        for member in members:
            allow_only(member.qualifiers, set(), "a struct's member")
        struct = Struct(node.name or "Unnamed", self.fields(members, node.name), comments)
        if not struct.fields:
            raise error(node.position, "a struct needs a member")
        for field in struct.fields.values():
            self.require_complete(field.type, field.name, node.position)
        if node.name:
            self.context.declare(node.name, struct, node.position)
        self.context.items.append(struct)
        return struct


def _may_write(node: syntax.Expression | None) -> bool:
    """Whether evaluating an initializer might do more than give a value."""
    match node:
        case syntax.Assignment() | syntax.Increment():
            return True
        case syntax.CallExpression(callee=callee, arguments=parts):
            return callee.name not in types.BY_NAME or any(_may_write(part) for part in parts)
        case syntax.Comma(items=parts) | syntax.InitializerList(items=parts):
            return any(_may_write(part) for part in parts)
        case (
            syntax.BinaryExpression(left=first, right=second)
            | syntax.Subscript(base=first, index=second)
        ):
            return _may_write(first) or _may_write(second)
        case syntax.ConditionalExpression(condition=condition, then=first, otherwise=second):
            return _may_write(condition) or _may_write(first) or _may_write(second)
        case syntax.UnaryExpression(operand=first) | syntax.FieldSelection(base=first):
            return _may_write(first)
    return False
