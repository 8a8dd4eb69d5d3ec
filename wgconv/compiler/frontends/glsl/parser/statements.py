"""Statements."""

from dataclasses import replace

from wgconv.compiler.frontends.glsl import syntax
from wgconv.compiler.frontends.glsl.limits import MAX_STATEMENT_NESTING
from wgconv.compiler.frontends.glsl.parser.declarations import DeclarationParser
from wgconv.compiler.frontends.glsl.syntax import Attribute, Statement
from wgconv.compiler.frontends.glsl.tokens import Kind, Token
from wgconv.compiler.ir.positions import error


class StatementParser(DeclarationParser):
    def block(self) -> syntax.CompoundStatement:
        """block: '{' statement* '}'"""
        brace = self.expect("{")
        statements = self._statements_until(("}",), brace)
        closing = self.comments_at_end()
        self.advance()
        return syntax.CompoundStatement(brace, statements, closing)

    def _statements_until(self, stops: tuple[str, ...], brace: Token) -> list[Statement]:
        statements: list[Statement] = []
        while True:
            self.skip_what_means_nothing()
            if self.token.text in stops:
                return statements
            if self.token.kind is Kind.END:
                raise error(brace, "this '{' has no closing '}'")
            statements += self._statements()

    def _statements(self) -> list[Statement]:
        """One statement, or those that a macro put in braces only to hold them together."""
        node = self._statement()
        if not isinstance(node, syntax.CompoundStatement) or not node.position.expansion:
            return [node]
        inner = node.statements
        if not inner or any(
            isinstance(statement, syntax.VariableDeclaration) for statement in inner
        ):
            return [node]
        first, last = inner[0], inner[-1]
        first.comments = replace(
            first.comments, leading=node.comments.leading + first.comments.leading
        )
        last.comments = replace(last.comments, trailing=node.comments.trailing)
        return inner

    def _body(self) -> syntax.CompoundStatement:
        """What a condition or a loop governs, as a block."""
        start = self.token
        if start.text == "{" and not start.expansion:
            return self.block()
        statements = [] if self.accept(";") else self._statements()
        return syntax.CompoundStatement(start, statements)

    def _statement(self) -> Statement:
        self.enter(MAX_STATEMENT_NESTING)
        leading = self.comments_above()
        attributes = self.attributes()
        node: Statement
        match self.token.text:
            case "{":
                node = self.block()
                if node.position.expansion:
                    self.accept(";")  # the one after the macro's call
            case "if":
                node = self._if(attributes)
            case "switch":
                node = self._switch(attributes)
            case "for":
                node = self._for(attributes)
            case "while":
                node = self._while(attributes)
            case "do":
                node = self._do(attributes)
            case _:
                node = self._simple()
                self.expect(";")
        self.leave()
        return self.commented(leading, node)

    def _simple(self) -> Statement:
        match self.token.text:
            case "break":
                return syntax.Break(self.advance())
            case "continue":
                return syntax.Continue(self.advance())
            case "return":
                bare = self.peek().text == ";"
                return syntax.Return(self.advance(), None if bare else self.expression())
            case "precise" if self.peek(2).text in (",", ";"):
                return syntax.QualifierDeclaration(self.token, self.qualifiers(), self.names())
            case "else":
                raise error(self.token, "this 'else' has no 'if' before it")
            case "case" | "default":
                raise error(self.token, "a label must stand directly inside a switch")
        return self._variables_or_expression()

    def _variables_or_expression(self) -> syntax.VariableDeclaration | syntax.ExpressionStatement:
        if not self.at_declaration():
            return syntax.ExpressionStatement(self.token, self.expression())
        variables = self.variables()
        if self.token.text == "(":
            cause = "a function cannot be declared inside another; is a '}' or '=' missing?"
            raise error(self.token, cause)
        return variables

    def _in_parentheses(self) -> syntax.Expression:
        self.expect("(")
        expression = self.expression()
        self.expect(")")
        return expression

    def _if(self, attributes: list[Attribute]) -> syntax.IfStatement:
        """if: 'if' '(' expression ')' body ('else' (if | body))?"""
        node = syntax.IfStatement(self.token, [], None, attributes)
        while True:
            start = self.advance()
            node.branches.append(syntax.IfClause(start, self._in_parentheses(), self._body()))
            if not self.accept("else"):
                return node
            if self.token.text == "[" and self.past_brackets(0).text == "if":
                self.attributes()
            if self.token.text != "if":
                node.otherwise = self._body()
                return node

    def _switch(self, attributes: list[Attribute]) -> syntax.SwitchStatement:
        """switch: 'switch' '(' expression ')' '{' (label ':' statement*)* '}'"""
        node = syntax.SwitchStatement(self.advance(), self._in_parentheses(), [], attributes)
        brace = self.expect("{")
        while not self.accept("}"):
            leading = self.comments_above()
            if self.token.text not in ("case", "default"):
                raise self.unexpected("'case' or 'default'")
            label = self.advance()
            value = self.expression() if label.text == "case" else None
            self.expect(":")
            case = self.commented(leading, syntax.Case(label, value, []))
            case.statements = self._statements_until(("case", "default", "}"), brace)
            node.cases.append(case)
        return node

    def _for(self, attributes: list[Attribute]) -> syntax.For:
        """for: 'for' '(' (variables | expression)? ';' condition? ';' expression? ')' body"""
        keyword = self.advance()
        self.expect("(")
        start = None if self.token.text == ";" else self._variables_or_expression()
        self.expect(";")
        condition = None if self.token.text == ";" else self._condition()
        self.expect(";")
        step = None if self.token.text == ")" else self.expression()
        self.expect(")")
        return syntax.For(keyword, start, condition, step, self._body(), attributes)

    def _while(self, attributes: list[Attribute]) -> syntax.While:
        """while: 'while' '(' condition ')' body"""
        keyword = self.advance()
        self.expect("(")
        condition = self._condition()
        self.expect(")")
        return syntax.While(keyword, condition, self._body(), attributes)

    def _do(self, attributes: list[Attribute]) -> syntax.DoWhile:
        """do: 'do' body 'while' '(' expression ')' ';'"""
        keyword = self.advance()
        body = self._body()
        self.expect("while")
        condition = self._in_parentheses()
        self.expect(";")
        return syntax.DoWhile(keyword, body, condition, attributes)

    def _condition(self) -> syntax.Expression | syntax.VariableDeclaration:
        """condition: expression | qualifiers type_specifier name '=' initializer"""
        if not self.at_declaration():
            return self.expression()
        variables = self.variables()
        if len(variables.declarators) != 1 or variables.declarators[0].initializer is None:
            raise error(variables.position, "a condition declares one variable, with its value")
        return variables
