"""The formats of storage images."""

from __future__ import annotations

from wgconv.compiler.ir.types import FLOAT, INT, UINT, Scalar

_SUFFIXES = {"f": "float", "": "unorm", "_snorm": "snorm", "i": "sint", "ui": "uint"}
_BY_BITS = {8: ("", "_snorm", "i", "ui"), 16: tuple(_SUFFIXES), 32: ("f", "i", "ui")}

WGSL_NAMES = {
    f"{channels}{bits}{suffix}": f"{channels}{bits}{_SUFFIXES[suffix]}"
    for channels in ("r", "rg", "rgba")
    for bits, suffixes in _BY_BITS.items()
    for suffix in suffixes
} | {"r11f_g11f_b10f": "rg11b10ufloat", "rgb10_a2": "rgb10a2unorm", "rgb10_a2ui": "rgb10a2uint"}
"""By GLSL's layout qualifier."""

CORE = frozenset(
    f"{layout}{kind}"
    for layout, kinds in {
        "rgba8": ("unorm", "snorm", "uint", "sint"),
        **dict.fromkeys(("rgba16", "r32", "rg32", "rgba32"), ("float", "uint", "sint")),
    }.items()
    for kind in kinds
)
"""Those that every WebGPU device can store to."""

READ_WRITE = frozenset(
    f"{channels}{bits}{kind}"
    for channels in ("r", "rgba")
    for bits, real in ((8, "unorm"), (16, "float"), (32, "float"))
    for kind in (real, "uint", "sint")
)
"""Those that one binding may both read and write in a browser, at best."""


def scalar_of(format: str) -> Scalar:
    """What a shader sees of a texel."""
    return {"sint": INT, "uint": UINT}.get(format[-4:], FLOAT)


def default(scalar: Scalar, precision: str) -> str:
    """The format of an image that names none."""
    if scalar is FLOAT:
        return "rgba32float" if precision == "fp32" else "rgba16float"
    return "rgba32sint" if scalar is INT else "rgba32uint"
