"""The limits past which a shader is refused. docs/translating.md states them."""

MAX_SOURCE = 2_000_000
"""Characters in a shader and in everything it includes, together."""

MAX_INCLUDES = 1000
"""`#include` lines that are followed, in all."""

MAX_INCLUDE_DEPTH = 32

MAX_MACRO_TOKENS = 1_000_000
"""Tokens that macros take as arguments or produce, in all."""

MAX_NESTING = 100
"""Brackets, statements, structs and macro calls inside one another."""

MAX_STATEMENT_NESTING = 50
"""Statements inside one another. Tint stops at 63, and lavapipe skips what is deeper than 80."""

MAX_DEPTH = 2000
"""Levels of one expression's tree. A sum of n terms has n."""
