"""Random blocks, read and written member by member and whole."""

from random import Random

import numpy as np

from tools.native.fuzz.types import (
    BOOL,
    FLOAT,
    UINT,
    ArrayOf,
    Struct,
    Type,
    Universe,
    Vector,
    leaves,
    parts,
)
from tools.native.job import Job

WORDS = 2048


def random_layout(seed: int, doubles: bool = True) -> Job:
    """Three blocks with the same members and a layout each; bytes between members must stay."""
    random = Random(seed)
    universe = Universe(random, seed, doubles)
    members = Struct("", tuple(universe.any(12) for _ in range(random.randint(2, 6))))
    tail = universe.any(4)
    lines = [*universe.header(), "layout(local_size_x = 1) in;"]
    lines += ["layout(binding = 0) buffer Seen { uint zero; uint count; uvec4 seen[]; };"]
    lines += [_block(random, 1, "uniform", "first", members, "")]
    lines += [_block(random, 2, "readonly buffer", "second", members, f"{tail} rest[];")]
    lines += [_block(random, 3, "buffer", "third", members, f"{tail} rest[];")]
    lines += ["void main() {"]

    def see(text: str, kind: Type) -> None:
        for leaf, vector in leaves(text, kind):
            if vector.scalar.bits == 64:
                leaf = f"doubleBitsToUint64({leaf})" if vector.scalar.family == "float" else leaf
                leaf = f"{leaf} + ({leaf} >> 32) * 5"
            elif vector.scalar.family == "float":
                leaf = f"floatBitsToUint({Vector(FLOAT, vector.size)}({leaf}))"
            lines.append(f"    seen[count++] = uvec4({leaf}{', 0' * (4 - vector.size)});")

    see("second.rest.length()", Vector(UINT))
    for selector, kind in [*parts(members), (".rest[zero + 1]", tail)] * 2:
        path, part = _descend(random, selector, kind)
        source = ("second" if "rest" in path else random.choice(("first", "second"))) + path
        if random.random() < 0.5:
            see(source, part)
        elif any(leaf.scalar == BOOL for _, leaf in leaves("", part)) or random.random() < 0.5:
            # Through a variable, any word that is true becomes 1.
            lines.append(f"    {{ {part} copy = {source}; third{path} = copy; }}")
        else:
            lines.append(f"    third{path} = {source};")
        if isinstance(part, Vector) and part.scalar.integer:
            lines.append(f"    third{path} += third{path};")
        see(f"third{path}", part)

    # Floats made of these bytes are finite and normal at any width.
    data = np.random.default_rng(seed).choice([0x35, 0x3B, 0x42, 0x49, 0xB6, 0xC4], (3, WORDS, 4))
    data *= np.random.default_rng(seed + 1).random((3, WORDS, 1)) < 0.8
    blocks = data.astype(np.uint8).view(np.uint32)[..., 0]
    return Job("\n".join([*lines, "}\n"]), [np.zeros(WORDS, np.uint32), *blocks])


def _block(random: Random, binding: int, space: str, name: str, members: Struct, tail: str) -> str:
    packing = random.choice(("std140", "std430", "scalar"))
    order = random.choice(("column_major", "column_major", "row_major"))
    declarations = []
    for i, member in enumerate(members.members):
        qualifier = random.choice(["", "", "", "", "row_major", "column_major", "align = 32"])
        if i == 0 and random.random() < 0.3:
            qualifier = f"offset = {16 * random.randint(1, 3)}"
        declarations.append(f"layout({qualifier}) " * bool(qualifier) + f"{member} m{i};")
    head = f"layout({packing}, {order}, binding = {binding}) {space} {name.title()}"
    return f"{head} {{ {' '.join(declarations)} {tail} }} {name};"


def _descend(random: Random, path: str, kind: Type) -> tuple[str, Type]:
    """Some part of a member, with indices that are known only at run time among the others."""
    while parts(kind) and random.random() < 0.55:
        selector, inner = random.choice(parts(kind))
        dynamic = isinstance(kind, ArrayOf) or random.random() < 0.5
        path += selector.replace("[", "[zero + ") if dynamic else selector
        kind = inner
    if isinstance(kind, Vector) and kind.size > 1 and random.random() < 0.5:
        letters = random.sample("xyzw"[: kind.size], random.randint(1, kind.size))
        if len(letters) == 1 and random.random() < 0.5:
            return f"{path}[zero + {'xyzw'.index(letters[0])}]", Vector(kind.scalar)
        return f"{path}.{''.join(letters)}", Vector(kind.scalar, len(letters))
    return path, kind
