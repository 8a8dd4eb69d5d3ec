"""Qualifiers, types and variables: what global, local and member declarations have in common."""

from wgconv.compiler.frontends.glsl import syntax
from wgconv.compiler.frontends.glsl.parser.expressions import ExpressionParser
from wgconv.compiler.frontends.glsl.parser.keywords import (
    GENERIC_TYPES,
    QUALIFIERS,
    SOFT_QUALIFIERS,
)
from wgconv.compiler.frontends.glsl.tokens import Kind
from wgconv.compiler.ir.positions import Position, error

_STARTERS = QUALIFIERS | {"layout", "struct"}


class DeclarationParser(ExpressionParser):
    def at_declaration(self) -> bool:
        """Two names in a row can only be a type and a variable, so no table of types is needed."""
        token = self.token
        if token.kind is not Kind.NAME:
            return False
        if token.text in _STARTERS:
            return True
        if token.text in GENERIC_TYPES:
            distance = 1
            while self.peek(distance).text not in (">", ";", ""):
                distance += 1
            return self.peek(distance + 1).text != "("
        return self.past_brackets(1).kind is Kind.NAME

    def qualifiers(self) -> syntax.Qualifiers:
        """qualifiers: (qualifier | 'layout' '(' layout_item (',' layout_item)* ')')*"""
        qualifiers = syntax.Qualifiers()
        while True:
            token = self.token
            soft = token.text in SOFT_QUALIFIERS and self.peek().kind is Kind.NAME
            if soft or token.text in QUALIFIERS:
                qualifiers.words[token.text] = self.advance()
            elif token.text == "spirv_instruction":
                qualifiers.words[token.text] = token
                while self.token.kind is not Kind.END and self.advance().text != ")":
                    pass
            elif self.accept("layout"):
                self.expect("(")
                qualifiers.layout.append(self._layout_item())
                while self.accept(","):
                    qualifiers.layout.append(self._layout_item())
                self.expect(")")
            else:
                return qualifiers

    def _layout_item(self) -> syntax.LayoutQualifier:
        """layout_item: name ('=' assignment)?"""
        name = self.advance() if self.token.text == "shared" else self.name("a layout qualifier")
        value = self.assignment() if self.accept("=") else None
        return syntax.LayoutQualifier(name, name.text.lower(), value)

    def type_specifier(self) -> syntax.TypeName:
        """type_specifier: type_name | 'struct' name? members dimensions"""
        start = self.token
        if not self.accept("struct"):
            return self.type_name()
        if self.token.text != "{":
            start = self.name("the struct's name")
        name = "" if start.text == "struct" else start.text
        members = self.members()
        return syntax.TypeName(start, name, self.dimensions(), members)

    def members(self) -> list[syntax.VariableDeclaration]:
        """members: '{' (variables ';')+ '}'"""
        self.enter()
        self.expect("{")
        members: list[syntax.VariableDeclaration] = []
        while not members or not self.accept("}"):
            leading = self.comments_above()
            member = self.variables()
            for declarator in member.declarators:
                if declarator.initializer:
                    raise error(declarator.position, "a member cannot have an initializer")
            if not member.declarators:
                raise self.unexpected("the member's name")
            self.expect(";")
            members.append(self.commented(leading, member))
        self.leave()
        return members

    def variables(self) -> syntax.VariableDeclaration:
        """variables: qualifiers type_specifier declarators"""
        return self.declarators(self.token, self.qualifiers(), self.type_specifier())

    def declarators(
        self, start: Position, qualifiers: syntax.Qualifiers, type_name: syntax.TypeName
    ) -> syntax.VariableDeclaration:
        """declarators: (declarator (',' declarator)*)?"""
        declarators = [] if self.token.text == ";" else [self.declarator()]
        while self.accept(","):
            declarators.append(self.declarator())
        return syntax.VariableDeclaration(start, qualifiers, type_name, declarators)

    def names(self) -> list[syntax.Identifier]:
        """names: (name (',' name)*)?"""
        names = [] if self.token.text == ";" else [self.name()]
        while self.accept(","):
            names.append(self.name())
        return [syntax.Identifier(name, name.text) for name in names]

    def declarator(self) -> syntax.Declarator:
        """declarator: name dimensions ('=' initializer)?"""
        name = self.name()
        dimensions = self.dimensions()
        initializer = self._initializer() if self.accept("=") else None
        return syntax.Declarator(name, name.text, dimensions, initializer)

    def _initializer(self) -> syntax.Expression:
        """initializer: assignment | '{' initializer (',' initializer)* ','? '}' | '{' '}'"""
        if self.token.text != "{":
            return self.assignment()
        self.enter()
        brace = self.advance()
        items = []
        while self.token.text != "}":
            items.append(self._initializer())
            if not self.accept(","):
                break
        self.expect("}")
        self.leave()
        return syntax.InitializerList(brace, items)

    def attributes(self) -> list[syntax.Attribute]:
        """attributes: ('[[' name arguments? (',' name arguments?)* ']]')*"""
        attributes = []
        while self.token.text == "[" and self.peek().text == "[":
            self.advance()
            self.advance()
            while True:
                name = self.name("an attribute")
                arguments = self.arguments() if self.token.text == "(" else []
                attributes.append(syntax.Attribute(name, name.text, arguments))
                if not self.accept(","):
                    break
            self.expect("]")
            self.expect("]")
        return attributes

    def skip_what_means_nothing(self) -> None:
        """Pass over empty statements, and default precisions: WGSL computes at full precision."""
        while self.token.text in (";", "precision"):
            if self.advance().text == "precision":
                self.qualifiers()
                self.type_name()
                self.expect(";")
