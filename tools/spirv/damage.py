"""Damage modules at random. Each must be refused with a TranslationError, or give valid WGSL.

    python -m tools.spirv.damage FIRST_SEED COUNT MODULE...

The exit status is 1 if any does neither.
"""

import argparse
import random
import struct
import sys
import time
import traceback
import warnings
from collections import Counter
from pathlib import Path

import wgconv
from tools.pipelines import build_on_wgpu
from wgconv.compiler.frontends.spirv import opcodes

_HEADER = 5
_EXTREMES = (0, 1, 2, 3, 4, 8, 16, 64, 0xFFFF, 1 << 20, 1 << 30, 1 << 31, (1 << 32) - 1)


def damaged(binary: bytes, seed: int) -> bytes:
    """Most changes keep the instructions' lengths right, so that they get past the decoder."""
    chance = random.Random(seed)
    words = struct.unpack(f"<{len(binary) // 4}I", binary)
    rows, at = [], _HEADER
    while at < len(words):
        rows.append(list(words[at : at + (words[at] >> 16)]))
        at += len(rows[-1])
    for _ in range(chance.choice((1, 1, 1, 2, 4))):
        _change(rows, words[3], chance)
    changed = [*words[:_HEADER], *(word for row in rows for word in row)]
    data = bytearray(struct.pack(f"<{len(changed)}I", *changed))
    if chance.random() < 0.05:
        data[chance.randrange(len(data))] ^= 1 << chance.randrange(8)
    return bytes(data[: chance.randrange(len(data))] if chance.random() < 0.03 else data)


def _change(rows: list[list[int]], bound: int, chance: random.Random) -> None:
    at = chance.randrange(len(rows))
    row, other = rows[at], chance.choice(rows)
    alike = chance.choice([each for each in rows if each[0] == row[0]])
    operand = chance.randrange(1, len(row)) if len(row) > 1 else 0
    match chance.randrange(10):
        case 0:
            del rows[at]
        case 1:
            rows.insert(chance.randrange(len(rows)), rows.pop(at))
        case 2:
            rows.insert(max(0, at - chance.randrange(4)), rows.pop(at))
        case 3:
            row[0] = row[0] & ~0xFFFF | other[0] & 0xFFFF
        case 4:
            own = opcodes.BY_NUMBER.get(row[0] & 0xFFFF, ())[1:]
            same_form = [number for number, x in opcodes.BY_NUMBER.items() if x[1:] == own]
            row[0] = row[0] & ~0xFFFF | chance.choice(same_form or [0])
        case 5 if operand:
            row[operand] = chance.choice(_EXTREMES)
        case 6 if operand:
            row[operand] = chance.randrange(bound)
        case 7 if operand:
            row[operand : operand + 1] = chance.choice(([], [row[operand]] * 2))
            row[0] = len(row) << 16 | row[0] & 0xFFFF
        case _:
            row[operand] = alike[operand]


def outcome(data: bytes, target: str = "wgpu") -> wgconv.Shader | None:
    """The translation, or None for a refusal that gives a word offset. Anything else is raised."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return wgconv.translate(data, target=target)
    except wgconv.TranslationError as error:
        if ": word " not in str(error):
            raise
        return None


def validate(shader: wgconv.Shader) -> None:
    """Have wgpu compile it, unless a changed set asks for more bind groups than a device has."""
    if "maxBindGroups" not in shader.interface.limits:
        build_on_wgpu(shader.wgsl, shader.interface.to_json(), module_only=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("first", type=int)
    parser.add_argument("count", type=int)
    parser.add_argument("modules", type=Path, nargs="+")
    args = parser.parse_args()
    tally, slowest = Counter[str](), 0.0
    for seed in range(args.first, args.first + args.count):
        path = args.modules[seed % len(args.modules)]
        data, start = damaged(path.read_bytes(), seed), time.process_time()
        try:
            shader = outcome(data, "browser" if seed % 3 == 0 else "wgpu")
            slowest = max(slowest, time.process_time() - start)
            if shader is not None and seed % 3:
                validate(shader)
            tally["refused" if shader is None else "translated"] += 1
        except Exception:  # whatever it is, it is this seed's result
            tally["failed"] += 1
            print(f"seed {seed} of {path}:", traceback.format_exc(-2)[-700:], flush=True)
    counts = ", ".join(f"{count} {verdict}" for verdict, count in tally.items())
    print(f"{counts}; the slowest took {slowest:.2f} s")
    return int("failed" in tally)


if __name__ == "__main__":
    sys.exit(main())
