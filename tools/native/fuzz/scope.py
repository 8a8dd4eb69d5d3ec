"""The variables and functions that a random expression may use."""

from dataclasses import dataclass, field

from tools.native.fuzz.types import Type


@dataclass(frozen=True)
class Variable:
    text: str  # a name, or an invocation's own element of a buffer or shared array
    type: Type
    writable: bool = True


@dataclass(frozen=True)
class Function:
    name: str
    result: Type
    parameters: tuple[tuple[str, Type], ...]  # qualifier and type


@dataclass
class Scope:
    """GLSL leaves the order of operands open, so a statement that changes a variable in one
    place mentions it nowhere else."""

    variables: list[Variable] = field(default_factory=list)
    functions: list[Function] = field(default_factory=list)
    _read: set[str] = field(default_factory=set)
    _changed: set[str] = field(default_factory=set)

    def next_statement(self) -> None:
        self._read.clear()
        self._changed.clear()

    def usable(self, write: bool) -> list[Variable]:
        visible = {variable.text: variable for variable in self.variables}.values()
        free = [variable for variable in visible if variable.text not in self._changed]
        return [v for v in free if not write or (v.writable and v.text not in self._read)]

    def use(self, variable: Variable, write: bool) -> None:
        (self._changed if write else self._read).add(variable.text)
