"""One dispatch of one shader, described so that either side can run it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]


@dataclass(frozen=True)
class Picture:
    """The contents and sampler of an image: (w, c), (h, w, c) or (d, h, w, c); uint8 is unorm."""

    data: Array
    filter: str = "nearest"
    address: str = "clamp-to-edge"


# The contents of a buffer, a uniform block by member name, or an image.
Argument = Array | dict[str, Any] | Picture


@dataclass(frozen=True)
class Job:
    """A shader with its arguments, in binding order."""

    source: str
    arguments: Sequence[Argument]
    groups: tuple[int, int, int] = (1, 1, 1)
    push: dict[str, Any] = field(default_factory=dict)
    constants: dict[str, Any] = field(default_factory=dict)
    local_size: tuple[int, int, int] | None = None
    include_dirs: Sequence[Path] = ()
    options: dict[str, Any] = field(default_factory=dict)  # for wgconv.translate
    native_source: str | None = None  # where glslang needs a framework's prelude put in
    as_text: bool = False  # run `shader.wgsl` itself, not through `wgconv.Kernel`

    def initial(self, index: int) -> Array:
        """What a buffer or image holds before the dispatch."""
        argument = self.arguments[index]
        return argument.data if isinstance(argument, Picture) else np.asarray(argument)
