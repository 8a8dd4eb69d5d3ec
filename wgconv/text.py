"""Users' text in what we print."""


def printable(text: str, keep: str = "") -> str:
    """Spell out the characters that a terminal would obey, but for those in `keep`."""
    return "".join(c if c.isprintable() or c in keep else ascii(c)[1:-1] for c in text)
