"""The comments of the source, which the output keeps."""

from dataclasses import dataclass


@dataclass(slots=True, frozen=True)
class Comments:
    """What a person wrote around a statement, a declaration or a member.

    Each line starts with "//" and is safe to write into WGSL; block comments are rewritten so.
    """

    leading: tuple[str, ...] = ()
    """The lines above it, where "" is a blank line, then those from inside it."""
    trailing: str = ""
    """The comment at the end of its last line."""


NO_COMMENTS = Comments()
