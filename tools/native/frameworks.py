"""What each framework's own build puts before its shaders, read from its checkout.

wgconv's preludes play no part, so a macro that we misunderstood shows as a difference.
"""

import ast
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

# The folder of each set of shaders under the checkouts, and its dialect.
SETS = {
    "ncnn": ("ncnn/src/layer/vulkan/shader", "ncnn"),
    "ncnn2020": ("ncnn2020/src/layer/vulkan/shader", "ncnn"),
    "mnn-buffer": ("mnn/source/backend/vulkan/buffer/execution/glsl", "mnn"),
    "mnn-image": ("mnn/source/backend/vulkan/image/execution/glsl", "mnn"),
    "opencv-4.6": ("opencv-4.6/modules/dnn/src/vkcom/shader", "opencv"),
    "opencv-4.10": ("opencv-4.10/modules/dnn/src/vkcom/shader", "opencv"),
}

_NCNN_OPTIONS = {
    "fp32": frozenset[str](),
    "fp16-storage": frozenset({"opt.use_fp16_storage"}),
    "fp16": frozenset({"opt.use_fp16_storage", "opt.use_fp16_uniform", "opt.use_fp16_arithmetic"}),
}
_NCNN_EXTENSIONS = ("16bit_storage", "explicit_arithmetic_types_float16")


def native_source(
    checkouts: Path,
    shader_set: str,
    text: str,
    precision: str,
    defines: Mapping[str, str],
    local_size: tuple[int, int, int] | None,
) -> str:
    """The shader as its framework would hand it to glslang."""
    lines = [f"#define {name} {value}" for name, value in defines.items()]
    if shader_set == "mnn-buffer":
        return "\n".join([_mnn_header(checkouts / "mnn", precision), *lines, text])
    if shader_set == "ncnn2020":
        lines = _ncnn2020_macros(checkouts / "ncnn2020", precision, "NCNN_image_shader" in defines)
    if shader_set == "ncnn":
        lines += [f"#extension GL_EXT_shader_{name} : require" for name in _NCNN_EXTENSIONS]
        lines += ["#extension GL_GOOGLE_include_directive : require"]
        lines += _ncnn_macros(checkouts / "ncnn", precision)
        # ncnn patches the size into the SPIR-V.
        size = "layout(local_size_x = {}, local_size_y = {}, local_size_z = {}) in;"
        text += "\n" + size.format(*local_size or (1, 1, 1))
    version = re.search(r"^#version.*\n", text, re.MULTILINE)
    assert version is not None
    return "\n".join([text[: version.end()], *lines, text[version.end() :]])


@cache
def _ncnn_macros(checkout: Path, precision: str) -> list[str]:
    """Follow the if/else chains with which gpu.cpp collects its definitions."""
    text = (checkout / "src/gpu.cpp").read_text(encoding="utf-8")
    body = text[
        text.index("DefinitionCollector custom_defines;") : text.index("#if __APPLE__\n    c")
    ]
    options = _NCNN_OPTIONS[precision]
    macros = []
    # By indentation: whether the branch being read is taken, and whether one of its chain was.
    taken: dict[int, bool] = {}
    settled: dict[int, bool] = {}
    for line in body.splitlines():
        depth = len(line) - len(line.lstrip())
        if branch := re.fullmatch(r"(else)? ?(?:if \((.*)\))?", line.strip() or "-"):
            earlier = bool(branch[1]) and settled[depth]
            taken[depth] = not earlier and (branch[2] is None or _holds(branch[2], options))
            settled[depth] = earlier or taken[depth]
        macro = re.search(r'custom_defines\.append\("(.*?)", "?(.*?)"?\);$', line)
        if macro and all(chosen for outer, chosen in taken.items() if outer < depth):
            macros.append(f"#define {macro[1]} {macro[2]}")
    return macros


def _holds(condition: str, options: frozenset[str]) -> bool:
    return any(
        all((term.lstrip("!") in options) != term.startswith("!") for term in terms.split(" && "))
        for terms in condition.split(" || ")
    )


@cache
def _ncnn2020_macros(checkout: Path, precision: str, images: bool) -> list[str]:
    """The -D flags of the glslang command that builds this variant."""
    wanted = {option.replace("opt.use", "NCNN") for option in _NCNN_OPTIONS[precision]}
    wanted = wanted - {"NCNN_fp16_uniform"} | ({"NCNN_image_shader"} if images else set())
    script = (checkout / "cmake/ncnn_generate_shader_spv_header.cmake").read_text(encoding="utf-8")
    for command in re.findall(r"ARGS (.*?) -V ", script, re.DOTALL):
        flags = [a or b for a, b in re.findall(r'"-D (.*?)"|-D(\S+)', command)]
        macros = dict(flag.split("=", 1) for flag in flags)
        if images:
            macros["unfp"] = "highp"  # mediump would let a driver compute the reference in half
        if {name for name in macros if name.startswith("NCNN_")} == wanted:
            return [f"#define {name} {value}" for name, value in macros.items()]
    raise LookupError(f"ncnn has no build with {sorted(wanted)}")


@cache
def _mnn_header(checkout: Path, precision: str) -> str:
    script = checkout / "source/backend/vulkan/buffer/compiler/makeshader.py"
    name = "FP32_HEADER" if precision == "fp32" else "FP16_HEADER"
    for statement in ast.parse(script.read_text(encoding="utf-8")).body:
        match statement:
            case ast.Assign([ast.Name(target)], ast.Constant(str(header))) if target == name:
                return header
    raise LookupError(f"{script} has no {name}")
