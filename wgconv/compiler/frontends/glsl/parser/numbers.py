"""The value and the type of a number as GLSL spells it."""

import re

from wgconv.compiler.frontends.glsl.syntax import LiteralExpression
from wgconv.compiler.frontends.glsl.tokens import Token
from wgconv.compiler.ir.positions import error

_INTEGER = re.compile(r"(0x[0-9a-f]+|0[0-7]*|[1-9]\d*)(u?[sl]?)", re.IGNORECASE)
_FLOAT = re.compile(r"((?:\d+\.\d*|\.\d+)(?:e[+-]?\d+)?|\d+e[+-]?\d+)([lh]?f|)", re.IGNORECASE)

_INTEGER_TYPES = {
    "": ("int", 32),
    "u": ("uint", 32),
    "s": ("int16_t", 16),
    "us": ("uint16_t", 16),
    "l": ("int64_t", 64),
    "ul": ("uint64_t", 64),
}
_FLOAT_TYPES = {"": "float", "f": "float", "hf": "float16_t", "lf": "double"}
_MOST_DIGITS = 100


def parse_number(token: Token) -> LiteralExpression:
    if match := _INTEGER.fullmatch(token.text):
        digits, suffix = match.groups()
        type_name, bits = _INTEGER_TYPES[suffix.lower()]
        base = 16 if "x" in digits.lower() else 8 if digits[0] == "0" else 10
        if len(digits) > _MOST_DIGITS or (value := int(digits, base)) >> bits:
            raise error(token, f"this number does not fit the {bits} bits of {type_name}")
        return LiteralExpression(token, value, type_name, digits)
    if match := _FLOAT.fullmatch(token.text):
        digits, suffix = match.groups()
        return LiteralExpression(token, float(digits), _FLOAT_TYPES[suffix.lower()], digits)
    hint = ""
    if token.text.isdecimal():
        hint = ": a leading 0 makes it octal"
    elif token.text.rstrip("fF").isdecimal():
        hint = ": a float needs a point or an exponent"
    raise error(token, f"'{token.text[:40]}' is not a number{hint}")
