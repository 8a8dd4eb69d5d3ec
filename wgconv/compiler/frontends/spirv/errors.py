"""What is raised inside the front end. Whoever reads an instruction adds its position."""

from wgconv.compiler.frontends.semantics.context import Unsupported
from wgconv.compiler.ir.positions import NOWHERE


class InvalidInstruction(Exception):
    """An instruction breaks the rules of SPIR-V."""


class NotTranslated(Unsupported):
    """Valid SPIR-V that wgconv does not take. It is an error only if main reaches it."""

    def __init__(self, feature: str) -> None:
        super().__init__(NOWHERE, feature)

    @property
    def cause(self) -> str:
        return f"wgconv does not translate {self.feature}"


def require(holds: object, cause: str) -> None:
    if not holds:
        raise InvalidInstruction(cause)
