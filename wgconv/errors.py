"""The exceptions that wgconv raises, besides ValueError and TypeError for wrong arguments."""


class Error(Exception):
    """The base of wgconv's own exceptions."""


class TranslationError(Error):
    """A shader is not valid GLSL, or needs something that WGSL cannot express."""

    def __init__(
        self,
        message: str,
        file: str | None = None,
        line: int | None = None,
        column: int | None = None,
    ) -> None:
        super().__init__(message)
        self.file = file
        self.line = line
        self.column = column


class DeviceError(Error):
    """There is no usable device, its memory is exhausted, or it was lost."""


class OutOfMemoryError(DeviceError):
    """The device has too little free memory. It goes on working, and nothing queued is lost."""


class ModelError(Error):
    """A model file is damaged, or uses something that wgconv does not implement."""
