"""Whatever is done to a shader, the outcome is WGSL that naga accepts, or a TranslationError."""

import random
import re
from pathlib import Path

import pytest

from tests.browser.barrier_programs import Program
from tools.pipelines import build_on_dawn, build_on_wgpu
from wgconv import TranslationError, translate
from wgconv.compiler.frontends.glsl.lexer import lex, make_source
from wgconv.compiler.frontends.glsl.tokens import Kind

ROOT = Path(__file__).parents[2]
FOLDERS = ("tests", "docs/examples", "shaders_glsl")
MUTANTS_PER_SEED = 150

# A word swapped within its family mostly leaves a shader that parses, and so reaches the checker.
FAMILIES = [
    family.split()
    for family in (
        "+ - * / % << >> & | ^ && || ^^ == != < > <= >= , = += -= *= /= %= <<= |= ++ -- ! ~",
        "int uint float bool void float16_t int8_t uint16_t double vec2 vec3 vec4 ivec2 ivec4 "
        "uvec3 bvec2 f16vec4 u8vec4 mat2 mat3 mat4 mat2x3 sampler2D image2D",
        "const in out inout shared buffer uniform readonly writeonly coherent precise",
        "std140 std430 scalar row_major push_constant binding set offset constant_id local_size_x",
        "break continue return",
        "x y z w xy yx xx xyz wzyx rgba",
        "abs min max clamp mix dot length pow sqrt log exp mod floor sign step smoothstep "
        "any all bitCount findMSB transpose inverse atomicAdd atomicMax barrier subgroupAdd",
    )
]
NUMBERS = ["0", "1", "(-1)", "3", "32", "0u", "2147483647", "0x80000000", "4294967295u", "65536"]
NUMBERS += ["0.0", "1.5", "(-2.0)", "1e38", "1e-45", "1e999", "70000.0hf", "true"]
NOISE = [*"(){}[];#\\\"'\0é\n", "/*", "//", "##", "\n#if 1\n", "\n#endif\n", "[]", ".length()"]


def originals():
    paths = sorted(path for folder in FOLDERS for path in (ROOT / folder).rglob("*.comp"))
    texts = [path.read_text(encoding="utf-8") for path in paths]
    return texts + [Program(seed).text for seed in range(4)]


def mutate(text, rng):
    tokens = [token for run in lex(make_source("", text)) for token in run]
    tokens = [token for token in tokens if token.kind not in (Kind.COMMENT, Kind.REMARK)]
    token, other = rng.choice(tokens), rng.choice(tokens)
    start, end = token.offset, token.offset + len(token.text)
    lines = text.split("\n")
    match rng.randrange(12):
        case 0:
            new = rng.choice(["", other.text, rng.choice(NOISE), token.text + rng.choice(NOISE)])
        case 1:
            lines[token.line - 1] = rng.choice(["", lines[other.line - 1]])
            return "\n".join(lines)
        case 2:
            lines.insert(token.line, lines[other.line - 1])
            return "\n".join(lines)
        case _:
            token = rng.choice([t for t in tokens if t.text not in "(){}[];.#"])
            start, end = token.offset, token.offset + len(token.text)
            names = [t.text for t in tokens if t.kind is Kind.NAME]
            kin = next((family for family in FAMILIES if token.text in family), None)
            new = rng.choice(kin or (NUMBERS if token.kind is Kind.NUMBER else names + NUMBERS))
    return f"{text[:start]} {new} {text[end:]}"


def translates(text, target):
    try:
        shader = translate(text, include_dirs=[ROOT / "shaders_glsl"], target=target)
    except TranslationError as error:
        assert error.line, error
        return False
    # Overrides are evaluated only when a pipeline is built. A mutant may also outgrow any device.
    large = shader.interface.limits or re.search(r", \d{4,}>", shader.wgsl)
    module_only = "override" not in shader.wgsl or bool(large)
    build = build_on_dawn if target == "browser" else build_on_wgpu
    build(shader.wgsl, shader.interface.to_json(), module_only=module_only)
    return True


@pytest.mark.parametrize("target", ["wgpu", "browser"])
@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(n, marks=pytest.mark.slow) for n in range(2, 40))]
)
def test_a_mutated_shader_gives_valid_wgsl_or_a_translation_error(device, seed, target):
    if target == "browser":
        pytest.importorskip("wgpudawn")
    rng, texts = random.Random(f"{seed} {target}"), originals()
    survivors = []
    for _ in range(MUTANTS_PER_SEED):
        # Mutating a survivor again leads further from the original.
        text = mutate(rng.choice(survivors if survivors and rng.random() < 0.5 else texts), rng)
        try:
            if translates(text, target):
                survivors.append(text)
        except Exception as error:
            error.add_note(text)
            raise
    assert MUTANTS_PER_SEED / 20 < len(survivors) < MUTANTS_PER_SEED
