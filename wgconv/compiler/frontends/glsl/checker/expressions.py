"""Expressions, and the type names that stand in them."""

from __future__ import annotations

from wgconv.compiler.frontends.glsl import syntax
from wgconv.compiler.frontends.glsl.checker import calls, constructors, operators
from wgconv.compiler.frontends.glsl.extensions import is_vendor_name
from wgconv.compiler.frontends.semantics import cooperative, specialization
from wgconv.compiler.frontends.semantics.context import (
    Context,
    DeclaredMember,
    Unsupported,
    UnsupportedSymbol,
    is_plain_constant,
    require_expressible,
    suggestion,
)
from wgconv.compiler.frontends.semantics.conversions import coerce
from wgconv.compiler.frontends.semantics.places import note_read, note_write
from wgconv.compiler.ir import build, builtins, tree, types, values, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.module import Space, Variable
from wgconv.compiler.ir.positions import Position, error
from wgconv.compiler.ir.tree import Expression
from wgconv.compiler.ir.types import (
    BOOL,
    INT,
    UINT,
    Array,
    Cooperative,
    Matrix,
    Scalar,
    Struct,
    Type,
    Vector,
)

MAX_ARRAY_LENGTH = 1 << 30


class Expressions:
    def __init__(self, context: Context) -> None:
        self.context = context

    def value(self, node: syntax.Expression) -> Expression:
        """An expression that is read."""
        result = self.place(node)
        if result.traits & has.GLOBAL:
            note_read(self.context, result, node.position)
        return result

    def place(self, node: syntax.Expression) -> Expression:
        """An expression that may be read or written."""
        result = self._expression(node)
        if result.type not in _ORDINARY:
            require_expressible(result.type, node.position)
        return result

    def condition(self, node: syntax.Expression) -> Expression:
        return coerce(self.value(node), BOOL, node.position, "a condition")

    def unsupported_statement(self, problem: Unsupported) -> tree.Statement:
        """It may write anything, so no call of its function may be dropped as idle."""
        self.context.note_effect()
        return tree.UnsupportedStatement(problem.position, problem.cause)

    def if_reached(self, node: syntax.Expression, type: Type | None = None) -> Expression:
        """An operand that a constant may rule out. Its error can wait if its type is certain."""
        if type is None and isinstance(node, syntax.CallExpression) and not node.callee.dimensions:
            type = self.named_type(node.callee)
        try:
            return self.value(node)
        except Unsupported as problem:
            if type not in _ORDINARY or self.context.function is None:
                raise
            assert type is not None
            return build.sequence([self.unsupported_statement(problem)], tree.Construct(type, []))

    def integer(self, node: syntax.Expression, purpose: str) -> Expression:
        """An integer that has a value, if only by default."""
        result = self.value(node)
        if not _is_integer(result.type) or result.value is None:
            raise error(node.position, f"{purpose} must be a constant integer")
        return result

    def initializer(self, node: syntax.Expression, type: Type, name: str) -> Expression:
        if isinstance(node, syntax.InitializerList) and not node.items:
            return tree.Construct(type, [])
        if isinstance(node, syntax.InitializerList):
            wanted = constructors.part_types(type, len(node.items), node.position)
            items = zip(node.items, wanted, strict=True)
            parts = [self.initializer(item, part, f"an item of {name}") for item, part in items]
            return constructors.from_parts(type, parts, node.position)
        value = self.value(node)
        type = constructors.complete(type, value.type)
        return coerce(value, type, node.position, f"the value of {name}")

    def effects(self, node: syntax.Expression) -> tree.Statement:
        """An expression whose value is not used."""
        if isinstance(node, (syntax.Assignment, syntax.Increment)):
            return self._assignment(node)
        if isinstance(node, syntax.Comma):
            return build.splice([self.effects(item) for item in node.items])
        if isinstance(node, syntax.CallExpression) and node.callee.name == "debugPrintfEXT":
            # It prints only under a validation layer, and its first argument is the text.
            return build.splice([self.effects(argument) for argument in node.arguments[1:]])
        return tree.Evaluate(self.value(node))

    def named_type(self, node: syntax.TypeName) -> Type | None:
        """The type that a name stands for, without any dimensions."""
        symbol = self.context.lookup(node.name)
        if node.name == "coopmat":
            return self._cooperative_type(node)
        if symbol is None:
            return types.BY_NAME.get(node.name)
        return symbol if isinstance(symbol, (Struct, types.Opaque)) else None

    def _cooperative_type(self, node: syntax.TypeName) -> Type:
        match node.parameters:
            case [syntax.Identifier(name=name), *numbers] if (
                name in types.BY_NAME and len(numbers) == 4
            ):
                given = [self.value(number) for number in numbers]
                return cooperative.matrix_type(
                    self.context, types.BY_NAME[name], given, node.position
                )
        raise error(node.position, "coopmat takes a type, a scope, rows, columns and a use")

    def array_of(self, type: Type, dimensions: syntax.Dimensions) -> Type:
        for dimension in reversed(dimensions):
            length = None
            if dimension is not None:
                size = self.array_length(dimension)
                self.context.pin(size)
                length = max(1, size.value or 0)
            type = Array(type, length)
        return type

    def array_length(self, node: syntax.Expression) -> Expression:
        size = self.integer(node, "an array's length")
        length: int = size.value or 0
        # A default of 0 only says that the host is expected to give a value.
        if length > MAX_ARRAY_LENGTH or (length < 1 and not size.traits & has.SPECIALIZED):
            limits = f"from 1 to {MAX_ARRAY_LENGTH}"
            raise error(node.position, f"an array's length must be {limits}, not {length}")
        if length < 1 and self.context.is_given(size):
            place = node.position.outermost
            raise ValueError(f"the given constants leave the array at {place} with length {length}")
        return size

    def _expression(self, node: syntax.Expression) -> Expression:
        position = node.position
        match node:
            case syntax.Identifier():
                return self._name(node.name, position)
            case syntax.BinaryExpression():
                left = self.value(node.left)
                lazy = node.operator in ("&&", "||")
                right = self.if_reached(node.right, BOOL) if lazy else self.value(node.right)
                return operators.binary(node.operator, left, right, position)
            case syntax.FieldSelection():
                return self._member(node)
            case syntax.LiteralExpression():
                scalar = types.component(types.BY_NAME[node.type])
                hexadecimal = node.text[:2] in ("0x", "0X")
                return tree.Literal(scalar, values.fit(node.value, scalar), hexadecimal)
            case syntax.CallExpression():
                return self._call(node)
            case syntax.Subscript():
                return self._index(node)
            case syntax.ConditionalExpression():
                return self._conditional(node)
            case syntax.UnaryExpression():
                return operators.unary(node.operator, self.value(node.operand), position)
            case syntax.Assignment() | syntax.Increment():
                assignment = self._assignment(node)
                postfix = isinstance(node, syntax.Increment) and not node.prefix
                return tree.Update(assignment.target.type, assignment, postfix)
            case syntax.Comma():
                before = [self.effects(item) for item in node.items[:-1]]
                return build.sequence(before, self.value(node.items[-1]))
            case syntax.Length():
                return self._length(node)
            case syntax.String():
                raise Unsupported(position, "strings")
        raise error(position, "a list in braces can only initialize a variable")

    def _name(self, name: str, position: Position) -> Expression:
        match self.context.lookup(name):
            case Variable() as variable:
                return build.name(variable)
            case DeclaredMember(block, member):
                return build.member(build.name(block), member)
            case UnsupportedSymbol(feature):
                raise Unsupported(position, feature)
            case None if name == "gl_WorkGroupSize":
                return specialization.workgroup_size(self.context)
            case None if name in builtins.CONSTANTS:
                value = builtins.CONSTANTS[name]
                return tree.Literal(types.vector(INT, len(values.flatten(value))), value)
            case None if name not in types.BY_NAME:
                if name.startswith("gl_") and is_vendor_name(name):
                    raise Unsupported(position, f"{types.RARE_EXTENSIONS} ({name})")
                hint = suggestion(name, self.context.visible())
                raise error(position, f"{name} is not declared{hint}")
        raise error(position, f"{name} is not a variable")

    def _base(self, node: syntax.Expression) -> Expression:
        """What is indexed or has a member taken. Other parts of it may be beyond WGSL."""
        base = self._expression(node)
        if not isinstance(base.type, (Array, Struct)) and base.type not in _ORDINARY:
            require_expressible(base.type, node.position)
        return base

    def _member(self, node: syntax.FieldSelection) -> Expression:
        base = self._base(node.base)
        if isinstance(base.type, Struct):
            if node.name not in base.type.fields:
                hint = suggestion(node.name, base.type.fields)
                raise error(node.position, f"{base.type} has no member {node.name}{hint}")
            return build.member(base, node.name)
        if isinstance(base.type, (Scalar, Vector)) and len(node.name) <= 4:
            for letters in ("xyzw", "rgba", "stpq"):
                components = [letters.find(c, 0, types.size_of(base.type)) for c in node.name]
                if -1 not in components:
                    return build.swizzle(base, components, letters.replace("stpq", "xyzw"))
        raise error(node.position, f"{base.type} has no member {node.name}")

    def _index(self, node: syntax.Subscript) -> Expression:
        base, index = self._base(node.base), self.value(node.index)
        if not isinstance(base.type, (Array, Vector, Matrix, Cooperative)):
            raise error(node.position, f"{base.type} cannot be indexed")
        if not _is_integer(index.type):
            raise error(node.index.position, f"an index must be an integer, not {index.type}")
        if types.is_int64(index.type):
            index = build.convert(index, INT if types.component(index.type).kind == "i" else UINT)
        if isinstance(base.type, Cooperative):
            return build.index(base, index)
        if isinstance(base, tree.Name) and base.variable in self.context.implicit:
            self._lengthen(base.variable, index, node.index.position)
        elif is_plain_constant(index):
            length, at = types.length_of(base.type), build.known(index) or 0
            # The length of an array may be only a default.
            exact = not (isinstance(base.type, Array) and self.context.constants)
            if at < 0 or (exact and length is not None and at >= length):
                raise error(node.index.position, f"the index {at} is outside {base.type}")
            if isinstance(base.type, Vector):
                return build.swizzle(base, [at])
        if isinstance(base, tree.Swizzle):  # WGSL cannot write through a swizzle.
            order = tree.Literal(types.vector(INT, len(base.components)), base.components)
            return build.index(base.base, build.index(order, index))
        return build.index(base, index)

    def _lengthen(self, array: Variable, index: Expression, position: Position) -> None:
        """An array that was declared with [] is as long as its indices need."""
        if not is_plain_constant(index) or index.value not in range(MAX_ARRAY_LENGTH):
            raise error(position, f"{array.name} has no length, so it takes only constant indices")
        lengths = self.context.lengths
        lengths[array.position] = max(lengths.get(array.position, 1), (index.value or 0) + 1)

    def _length(self, node: syntax.Length) -> Expression:
        base = self._base(node.base)
        if isinstance(base.type, Cooperative):
            return cooperative.length(self.context, base.type)
        if not isinstance(base.type, (Array, Vector, Matrix)):
            raise error(node.position, f"{base.type} has no length()")
        if isinstance(base, tree.Name) and base.variable.length is not None:
            return build.convert(base.variable.length, INT)
        length = types.length_of(base.type)
        if length is not None:
            return tree.Literal(INT, length)
        variable = walk.root(base)
        if variable is None or variable.space is not Space.STORAGE:
            raise error(node.position, "the length of this array is not known")
        return tree.Builtin(INT, "arrayLength", [base], has.RUNTIME)

    def _conditional(self, node: syntax.ConditionalExpression) -> Expression:
        condition = self.condition(node.condition)
        then, otherwise = operators.balance(*map(self.if_reached, (node.then, node.otherwise)))
        if then.type != otherwise.type or not (
            then.type is types.VOID or operators.is_value(then.type)
        ):
            raise error(node.position, f"?: cannot choose between {then.type} and {otherwise.type}")
        return tree.Conditional(then.type, condition, then, otherwise)

    def _assignment(self, node: syntax.Assignment | syntax.Increment) -> tree.Assign:
        position = node.position
        target = self.place(node.target)
        # As in glslang, a compound assignment may read what is writeonly.
        note_write(self.context, target, position)
        if isinstance(node, syntax.Increment):
            scalar = types.scalar_of(target.type)
            if scalar is None or scalar is BOOL:
                raise error(position, f"the operator {node.operator} does not take {target.type}")
            return tree.Assign(target, build.number(scalar, 1), node.operator[0], increment=True)
        value = self.value(node.value)
        if not operators.is_value(target.type):
            raise error(position, f"{target.type} cannot be assigned")
        if node.operator == "=":
            return tree.Assign(target, coerce(value, target.type, position, "the assigned value"))
        result = operators.binary(node.operator[:-1], target, value, position)
        if not isinstance(result, tree.Binary) or result.type != target.type:
            operands = f"{target.type} and {value.type}"
            raise error(position, f"the operator {node.operator} does not take {operands}")
        return tree.Assign(target, result.right, result.operator)

    def _call(self, node: syntax.CallExpression) -> Expression:
        callee = node.callee
        type = self.named_type(callee)
        if type is not None:
            require_expressible(type, node.position)
            arguments = [self.value(argument) for argument in node.arguments]
            type = self.array_of(type, callee.dimensions)
            return constructors.construct(type, arguments, node.position)
        symbol = self.context.lookup(callee.name) or []
        if isinstance(symbol, UnsupportedSymbol):
            raise Unsupported(node.position, symbol.feature)
        if not isinstance(symbol, list) or callee.dimensions:
            raise error(node.position, f"{callee.name} is neither a function nor a type")
        arguments = [self.place(argument) for argument in node.arguments]
        variables = tuple(map(_is_variable, node.arguments)) if symbol else ()
        return calls.call(self.context, callee.name, symbol, arguments, variables, node.position)


_ORDINARY = frozenset(
    type for type in types.BY_NAME.values() if not types.unsupported_feature(type)
)


def _is_variable(node: syntax.Expression) -> bool:
    while isinstance(node, (syntax.Subscript, syntax.FieldSelection)):
        node = node.base
    return isinstance(node, syntax.Identifier)


def _is_integer(type: Type) -> bool:
    return isinstance(type, Scalar) and type.is_integer
