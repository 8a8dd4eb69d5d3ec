"""Optional dependencies, each imported only when it is needed."""

from importlib.util import find_spec

from wgconv.errors import Error

_ONNX = {"onnx": "onnx>=1.16"}
_PICTURES = {
    "PIL": "pillow>=11.3",
    "imagecodecs": "imagecodecs>=2025.3.30",
    "tifffile": "tifffile>=2025.3.30",
}

EXTRAS = {
    "dawn": {"wgpudawn": "wgpudawn==0.32.0.4"},
    "mnn": {"flatbuffers": "flatbuffers>=24"},
    "onnx": _ONNX,
    "pictures": _PICTURES,
    "ray": {"ray": "ray>=2.52"},
    "torch": {"torch": "torch>=2.9", "onnxscript": "onnxscript>=0.5", **_ONNX},
    "video": {"av": "av>=18", **_PICTURES},
}
"""Each extra's requirements as pyproject.toml has them, by the modules that they bring."""


def is_installed(extra: str) -> bool:
    return all(map(find_spec, EXTRAS[extra]))


def install_line(extra: str) -> str:
    """The command for what an extra lacks. It works however wgconv itself was installed."""
    needs = EXTRAS[extra]
    missing = [text for module, text in needs.items() if not find_spec(module)]
    # Every shell takes double quotes, Windows' too.
    return "pip install " + " ".join(f'"{text}"' for text in missing or needs.values())


def require(extra: str, error: type[Error] = Error) -> None:
    """Raise an error that says how to install an extra, unless it is there."""
    if not is_installed(extra):
        raise error(f"this needs the extra {extra!r}: {install_line(extra)}")
