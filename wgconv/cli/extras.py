"""Optional dependencies, which each command imports only when it needs them."""

from importlib.util import find_spec

from wgconv.errors import Error

_PICTURES = ("PIL", "imagecodecs", "tifffile")
_MODULES = {"pictures": _PICTURES, "video": ("av", *_PICTURES), "ray": ("ray",)}


def is_installed(extra: str) -> bool:
    return all(map(find_spec, _MODULES[extra]))


def install_line(extra: str) -> str:
    return f"pip install 'wgconv[{extra}]'"


def require(extra: str) -> None:
    """Raise an error that says how to install an extra, unless it is there."""
    if not is_installed(extra):
        raise Error(f"this needs the extra {extra!r}: {install_line(extra)}")
