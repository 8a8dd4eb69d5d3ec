"""The bits of `Node.traits`. A node has its own and those of everything inside it.

They answer "may this be moved?" at once, and let a pass skip whatever holds nothing for it. They
are plain integers because a node is made in less time than an `enum.Flag` is combined.
"""

RUNTIME = 1 << 0
"""Its value is known only when the shader runs."""
OVERRIDE = 1 << 1
"""It depends on a specialization constant that is still open."""
SPECIALIZED = 1 << 2
"""It depends on a specialization constant, open or not."""
EFFECT = 1 << 3
"""It writes something, or waits at a barrier."""
GUARDED = 1 << 4
"""It is too costly or too risky to evaluate on a path that does not ask for it."""
GLOBAL = 1 << 5
"""It names a variable or a constant of the module."""
NARROW = 1 << 6
"""It computes 8- or 16-bit integers."""
DEEP = 1 << 7
"""It nests more deeply than WGSL compilers are sure to accept."""

# Each of these says that a node of its class is inside.
OPERATOR = 1 << 8
CONDITIONAL = 1 << 9
SEQUENCE = 1 << 10
UPDATE = 1 << 11
CALL = 1 << 12
BUILTIN = 1 << 13
REFERENCE = 1 << 14
SWIZZLE = 1 << 15
"""Only one of several components counts."""
LOOP = 1 << 16
UNROLL = 1 << 17
SWITCH = 1 << 18
JUMP = 1 << 19
UNSUPPORTED = 1 << 20
PRECISE = 1 << 26
"""The name of a precise variable, or what `build.precise` makes."""
NODE = 1 << 21
"""Every node has it, for the passes that look at everything."""

# Each of these says that a value of such a type is inside.
INT64 = 1 << 22
DOUBLE = 1 << 23
HALF = 1 << 24
COOPERATIVE = 1 << 25

MAX_DEPTH = 48
