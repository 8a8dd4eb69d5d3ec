"""A shader that uses an extension which wgconv does not know looks like one with a mistake."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from wgconv.compiler.ir.positions import printable
from wgconv.errors import TranslationError

_VENDOR_NAME = re.compile(r"(gl_|[a-z])\w*[a-z\d](EXT|KHR|ARB|NV|AMD|ARM|QCOM|INTEL)")


def is_vendor_name(name: str) -> bool:
    """Whether it is spelt as extensions spell their functions and inputs."""
    return _VENDOR_NAME.fullmatch(name) is not None


@contextmanager
def suspecting(extensions: Collection[str]) -> Iterator[None]:
    """Add to an error the unsupported extensions that may be its true cause."""
    try:
        yield
    except TranslationError as problem:
        if extensions:
            names = printable(", ".join(sorted(extensions)))
            note = f"note: the shader enables {names:.400}, which wgconv does not translate"
            problem.args = (f"{problem}\n{note}",)
        raise
