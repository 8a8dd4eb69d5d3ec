"""What a checked shader declares: its variables, its functions and the module that holds them."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum

from wgconv.compiler.capabilities import Capabilities
from wgconv.compiler.interface import Access, Source
from wgconv.compiler.ir.comments import NO_COMMENTS, Comments
from wgconv.compiler.ir.layout import MemoryLayout
from wgconv.compiler.ir.nodes import Block, Expression
from wgconv.compiler.ir.positions import NOWHERE, Position
from wgconv.compiler.ir.traits import RUNTIME
from wgconv.compiler.ir.types import ImageType, Struct, Type
from wgconv.compiler.ir.values import Value
from wgconv.compiler.options import Options


class Space(Enum):
    LOCAL = "local"
    PARAMETER = "parameter"
    OUT = "out"
    INOUT = "inout"
    INPUT = "input"
    CONST = "const"
    OVERRIDE = "override"
    PRIVATE = "private"
    WORKGROUP = "workgroup"
    STORAGE = "storage"
    UNIFORM = "uniform"
    HANDLE = "handle"


POINTERS = (Space.OUT, Space.INOUT)
IN_FUNCTION = (Space.LOCAL, Space.PARAMETER, *POINTERS)


@dataclass(slots=True, eq=False)
class Resource:
    """The binding of a buffer, an image or a sampler."""

    source: Source | None
    """None for the push block and the grid."""
    names: tuple[str, ...]
    access: Access
    block: MemoryLayout | None = None
    """A buffer's members, as the GLSL lays them out."""
    image: ImageType | None = None
    """The image that a buffer stands for."""
    format: str | None = None
    formatless: bool = False
    filtered: bool = False
    """Whether a texture is read through a sampler."""
    on_integers: bool = False
    """Whether a sampler is used on an integer texture."""
    compares: bool = False
    """Whether a sampler is a shadow sampler's."""
    matrix_bytes: int = 0
    """The largest cooperative matrix that lies in its array of open length."""
    coherent: bool = False
    volatile: bool = False
    slot: tuple[int, int] = (0, 0)
    """The WGSL group and binding."""


@dataclass(slots=True, eq=False)
class Variable:
    """A variable, a parameter or a constant. Its name is only a wish: the writer avoids clashes."""

    name: str
    type: Type
    space: Space = Space.LOCAL
    position: Position = NOWHERE
    written: bool = False
    """Whether anything but its declaration gives it a value."""
    constant: bool = False
    """Whether it is a `const` in WGSL's sense, for which nothing may be left open."""
    readonly: bool = False
    precise: bool = False
    """Whether the operations that lead to its value must be done just as they are written."""
    value: Value | None = None
    traits: int = RUNTIME
    """With `value`, what a `Name` of it inherits."""
    initializer: Expression | None = None
    """A global's. A local's is in its `Declare`."""
    length: Expression | None = None
    """An array's outer length as the source computes it, where that says more than a number."""
    id: int | None = None
    resource: Resource | None = None
    overlay: MemoryLayout | None = None
    """For a block in shared memory, its members. All such blocks lie over one another."""
    elements: tuple[Variable, ...] = ()
    """For an array of bindings, the variables that stand for it in the module."""
    attribute: str = ""
    """The WGSL built-in value that it receives, as a parameter of main."""
    comments: Comments = NO_COMMENTS


@dataclass(slots=True, eq=False)
class Function:
    name: str
    result: Type
    parameters: list[Variable]
    body: Block
    position: Position = NOWHERE
    has_effects: bool = True
    """Whether a call does more than give a value."""
    comments: Comments = NO_COMMENTS
    precise: bool = False
    """Whether its result is."""


@dataclass(frozen=True, slots=True)
class Helper:
    """A function that WGSL lacks, as WGSL text."""

    name: str
    text: str
    """All that follows the name in its definition."""


@dataclass(slots=True, eq=False)
class Module:
    """A shader. Passes change it in place; the nodes inside its functions never change."""

    options: Options
    main: Function
    items: list[Variable | Struct | Function]
    """In the order of the source."""
    local_size: list[Expression]
    open_axes: tuple[bool, bool, bool]
    constants: list[Variable]
    """The specialization constants, folded or not."""
    inputs: dict[str, Variable]
    """Every gl_ input, by name."""
    uses_local_size: bool
    opening: tuple[str, ...] = ()
    closing: tuple[str, ...] = ()
    binding_arrays: tuple[Variable, ...] = ()
    used: set[Variable] = field(default_factory=set)
    """The globals that main reaches, once `passes.unreachable` has run."""
    lengths_read: set[Source | None] = field(default_factory=set)
    """The buffers whose `length()` it calls, once `passes.lowering.buffers` has run."""
    grid: Variable | None = None
    matrix_scratch: tuple[Variable, int] | None = None
    """Shared memory for taking cooperative matrices apart, and each subgroup's words of it."""
    opaque_zero: Variable | None = None
    """A zero that the driver cannot know, which main sets: see `passes.lowering.precise`."""
    widens_halves: bool = False
    """Whether halves lie in words and travel as floats, so that no f16 is needed."""
    widens_barriers: bool = False
    """Whether a subgroup's barrier became the workgroup's, which not all may reach as written."""
    checks_own_bounds: bool = False
    """Whether the WGSL needs no bounds checks from its compiler."""
    flattened: bool = False
    """Whether the WGSL has all of a workgroup on its x axis, and computes the ids."""

    @property
    def capabilities(self) -> Capabilities:
        return self.options.capabilities

    @property
    def must_check_bounds(self) -> bool:
        """Whether the engine's bounds checks are to be off, so that the WGSL needs its own."""
        has_images = any(isinstance(each.type, ImageType) for each in self.variables)
        capabilities = self.capabilities
        return not capabilities.checks_bounds or (capabilities.robust_buffers and not has_images)

    @property
    def functions(self) -> list[Function]:
        return [item for item in self.items if isinstance(item, Function)]

    @property
    def variables(self) -> list[Variable]:
        return [item for item in self.items if isinstance(item, Variable)]
