"""The declarations at the top level of a shader."""

from wgconv.compiler.frontends.glsl import syntax
from wgconv.compiler.frontends.glsl.parser.statements import StatementParser
from wgconv.compiler.frontends.glsl.tokens import Kind, Token
from wgconv.compiler.ir.positions import Position


def parse(tokens: list[Token], start: Position) -> tuple[list[syntax.Declaration], tuple[str, ...]]:
    """Parse preprocessed tokens. Gives the declarations and the comments after the last."""
    parser = _UnitParser(tokens, start, "the end of the file")
    declarations = []
    parser.skip_what_means_nothing()
    while parser.token.kind is not Kind.END:
        declarations.append(parser.commented(parser.comments_above(), parser.declaration()))
        parser.skip_what_means_nothing()
    return declarations, parser.comments_at_end()


class _UnitParser(StatementParser):
    def declaration(self) -> syntax.Declaration:
        """declaration: function | (interface_block | qualifiers names? | variables) ';'"""
        attributes = self.attributes()
        start = self.token
        qualifiers = self.qualifiers()
        qualified = self.token is not start
        following = self.peek().text
        node: syntax.Declaration
        if qualified and (self.token.text == ";" or following in (";", ",")):
            node = syntax.QualifierDeclaration(start, qualifiers, self.names())
        elif qualified and following == "{" and self.token.text != "struct":
            node = self._interface_block(qualifiers)
        else:
            if not qualified and self.token.kind is not Kind.NAME:
                raise self.unexpected("a declaration")
            type_name = self.type_specifier()
            if self.peek().text == "(":
                return self._function(qualifiers, type_name, attributes)
            node = self.declarators(start, qualifiers, type_name)
        self.expect(";")
        return node

    def _interface_block(self, qualifiers: syntax.Qualifiers) -> syntax.InterfaceBlock:
        """interface_block: qualifiers name members (name dimensions)?"""
        name = self.name("the block's name")
        members = self.members()
        instance = None
        if self.token.kind is Kind.NAME and self.peek().text in (";", "["):
            word = self.name()
            instance = syntax.Declarator(word, word.text, self.dimensions(), None)
        return syntax.InterfaceBlock(name, qualifiers, name.text, members, instance)

    def _function(
        self,
        qualifiers: syntax.Qualifiers,
        result: syntax.TypeName,
        attributes: list[syntax.Attribute],
    ) -> syntax.FunctionDefinition:
        """function: qualifiers type_specifier name '(' parameters ')' attributes (block | ';')"""
        name = self.name("the function's name")
        self.expect("(")
        if self.token.text == "void" and self.peek().text == ")":
            self.advance()
        parameters = [] if self.token.text == ")" else [self._parameter()]
        while self.accept(","):
            parameters.append(self._parameter())
        self.expect(")")
        attributes = attributes + self.attributes()
        body = None if self.accept(";") else self.block()
        return syntax.FunctionDefinition(
            name, qualifiers, result, name.text, parameters, body, attributes
        )

    def _parameter(self) -> syntax.ParameterDeclaration:
        """parameter: qualifiers type_name (name dimensions)?"""
        qualifiers = self.qualifiers()
        type_name = self.type_name()
        if self.token.kind is not Kind.NAME:
            return syntax.ParameterDeclaration(type_name.position, qualifiers, type_name, "", [])
        name = self.name()
        return syntax.ParameterDeclaration(
            name, qualifiers, type_name, name.text, self.dimensions()
        )
