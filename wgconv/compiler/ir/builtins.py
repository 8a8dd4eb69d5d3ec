"""What GLSL declares for a compute shader: functions, inputs and constants.

In a signature, T is a scalar or a vector, V a vector, M a matrix and S their scalar. B, I, U, F
and a code such as f16N have T's size and another scalar, and W is V made unsigned. A leading >
marks an `out` parameter and a leading & the memory of an atomic function. Before the colon stand
the scalars that S may be.
"""

from __future__ import annotations

import functools
from typing import NamedTuple

from wgconv.compiler.ir import types
from wgconv.compiler.ir.types import UINT, Scalar, Type

COMPARISONS = {
    "lessThan": "<",
    "lessThanEqual": "<=",
    "greaterThan": ">",
    "greaterThanEqual": ">=",
    "equal": "==",
    "notEqual": "!=",
}

NORMALIZED_PACKINGS = {
    verb + form: field
    for verb in ("pack", "unpack")
    for form, field in {
        "Unorm4x8": "u8",
        "Snorm4x8": "i8",
        "Unorm2x16": "u16",
        "Snorm2x16": "i16",
    }.items()
}

REINTERPRETATIONS = {
    "floatBitsToInt": "f32: I(T)",
    "floatBitsToUint": "f32: U(T)",
    "intBitsToFloat": "i32: F(T)",
    "uintBitsToFloat": "u32: F(T)",
    "float16BitsToInt16": "f16: i16N(T)",
    "float16BitsToUint16": "f16: u16N(T)",
    "halfBitsToInt16": "f16: i16N(T)",
    "halfBitsToUint16": "f16: u16N(T)",
    "int16BitsToFloat16": "i16: f16N(T)",
    "uint16BitsToFloat16": "u16: f16N(T)",
    "int16BitsToHalf": "i16: f16N(T)",
    "uint16BitsToHalf": "u16: f16N(T)",
    "packFloat2x16": ": uint(f16vec2)",
    "unpackFloat2x16": ": f16vec2(uint)",
    "packInt2x16": ": int(i16vec2)",
    "packUint2x16": ": uint(u16vec2)",
    "unpackInt2x16": ": i16vec2(int)",
    "unpackUint2x16": ": u16vec2(uint)",
    "pack16": ": int16_t(i8vec2) uint16_t(u8vec2)",
    "pack32": ": int(i8vec4) uint(u8vec4) int(i16vec2) uint(u16vec2)",
    "unpack8": ": i8vec2(int16_t) u8vec2(uint16_t) i8vec4(int) u8vec4(uint)",
    "unpack16": ": i16vec2(int) u16vec2(uint) i16vec4(int64_t) u16vec4(uint64_t)",
    "pack64": ": int64_t(ivec2) uint64_t(uvec2) int64_t(i16vec4) uint64_t(u16vec4)",
    "unpack32": ": ivec2(int64_t) uvec2(uint64_t)",
    "packInt2x32": ": int64_t(ivec2)",
    "packUint2x32": ": uint64_t(uvec2)",
    "unpackInt2x32": ": ivec2(int64_t)",
    "unpackUint2x32": ": uvec2(uint64_t)",
    "packInt4x16": ": int64_t(i16vec4)",
    "packUint4x16": ": uint64_t(u16vec4)",
    "unpackInt4x16": ": i16vec4(int64_t)",
    "unpackUint4x16": ": u16vec4(uint64_t)",
    "packDouble2x32": ": double(uvec2)",
    "unpackDouble2x32": ": uvec2(double)",
    "doubleBitsToInt64": "f64: i64N(T)",
    "doubleBitsToUint64": "f64: u64N(T)",
    "int64BitsToDouble": "i64: f64N(T)",
    "uint64BitsToDouble": "u64: f64N(T)",
}
"""The functions that give their argument's bits as another type."""

MEMORY_BARRIERS = (
    *("memoryBarrier", "memoryBarrierBuffer", "memoryBarrierShared", "memoryBarrierImage"),
    *("groupMemoryBarrier", "subgroupMemoryBarrier", "subgroupMemoryBarrierBuffer"),
    *("subgroupMemoryBarrierShared", "subgroupMemoryBarrierImage"),
)

_FLOATS = "f32 f16 f64"
_SIGNED = "i32 i16 i8 i64"
_INTEGERS = f"{_SIGNED} u32 u16 u8 u64"
_NUMBERS = f"{_FLOATS} {_INTEGERS}"
_ALL = f"{_NUMBERS} bool"
_ATOMIC_INTEGERS = "i32 u32 i64 u64"
_ATOMIC = f"{_ATOMIC_INTEGERS} f32 f16"


def _scans(*operations: str) -> str:
    kinds = ("", "Inclusive", "Exclusive")
    return " ".join(f"subgroup{kind}{operation}" for kind in kinds for operation in operations)


_ROWS: dict[str, str] = {
    "radians degrees sin cos tan asin acos sinh cosh tanh asinh acosh atanh exp log exp2 "
    "log2": "f32 f16: T(T)",
    "sqrt inversesqrt floor trunc round roundEven ceil fract normalize": f"{_FLOATS}: T(T)",
    "atan": "f32 f16: T(T) T(T,T)",
    "pow": "f32 f16: T(T,T)",
    "reflect": f"{_FLOATS}: T(T,T)",
    "abs sign": f"{_FLOATS} {_SIGNED}: T(T)",
    "mod": f"{_FLOATS}: T(T,T) V(V,S)",
    "modf": f"{_FLOATS}: T(T,>T)",
    "min max": f"{_NUMBERS}: T(T,T) V(V,S)",
    "min3 max3 mid3": f"{_NUMBERS}: T(T,T,T)",
    "clamp": f"{_NUMBERS}: T(T,T,T) V(V,S,S)",
    "mix": f"{_FLOATS}: T(T,T,T) V(V,V,S); {_ALL}: T(T,T,B)",
    "step": f"{_FLOATS}: T(T,T) V(S,V)",
    "smoothstep": f"{_FLOATS}: T(T,T,T) V(S,S,V)",
    "isnan isinf": f"{_FLOATS}: B(T)",
    "fma faceforward": f"{_FLOATS}: T(T,T,T)",
    "frexp": f"{_FLOATS}: T(T,>I)",
    "ldexp": f"{_FLOATS}: T(T,I)",
    "length": f"{_FLOATS}: S(T)",
    "distance dot": f"{_FLOATS}: S(T,T)",
    "cross": ": vec3(vec3,vec3) f16vec3(f16vec3,f16vec3) dvec3(dvec3,dvec3)",
    "refract": f"{_FLOATS}: T(T,T,S)",
    "matrixCompMult": f"{_FLOATS}: M(M,M)",
    "outerProduct": f"{_FLOATS}: M(column,row)",
    "transpose": f"{_FLOATS}: transposed(M)",
    "determinant": f"{_FLOATS}: S(square)",
    "inverse": f"{_FLOATS}: square(square)",
    "lessThan lessThanEqual greaterThan greaterThanEqual": f"{_NUMBERS}: B(V,V)",
    "equal notEqual": f"{_ALL}: B(V,V)",
    "any all": "bool: S(V)",
    "not": "bool: V(V)",
    "uaddCarry usubBorrow": "u32: T(T,T,>T)",
    "umulExtended": "u32: void(T,T,>T,>T)",
    "imulExtended": "i32: void(T,T,>T,>T)",
    "bitfieldExtract": "i32 u32: T(T,int,int)",
    "bitfieldInsert": "i32 u32: T(T,T,int,int)",
    "bitfieldReverse": "i32 u32: T(T)",
    "bitCount findLSB findMSB": "i32 u32: I(T); i64 u64: i64N(T)",
    "packUnorm2x16 packSnorm2x16 packHalf2x16": ": uint(vec2)",
    "packUnorm4x8 packSnorm4x8": ": uint(vec4)",
    "unpackUnorm2x16 unpackSnorm2x16 unpackHalf2x16": ": vec2(uint)",
    "unpackUnorm4x8 unpackSnorm4x8": ": vec4(uint)",
    "dotEXT": "i32 i16 i8: int(V,V) int(V,W) int(W,V); u32 u16 u8: uint(V,V)",
    "dotAccSatEXT": "i32 i16 i8: int(V,V,int) int(V,W,int) int(W,V,int); "
    "u32 u16 u8: uint(V,V,uint)",
    "dotPacked4x8EXT": ": int(int,int) uint(uint,uint) int(int,uint) int(uint,int)",
    "dotPacked4x8AccSatEXT": ": int(int,int,int) uint(uint,uint,uint) int(int,uint,int) "
    "int(uint,int,int)",
    "atomicAdd atomicMin atomicMax atomicExchange": f"{_ATOMIC}: S(&S,S) S(&S,S,int,int,int)",
    "atomicAnd atomicOr atomicXor": f"{_ATOMIC_INTEGERS}: S(&S,S) S(&S,S,int,int,int)",
    "atomicCompSwap": f"{_ATOMIC_INTEGERS}: S(&S,S,S) S(&S,S,S,int,int,int,int,int)",
    "atomicLoad": f"{_ATOMIC}: S(&S,int,int,int)",
    "atomicStore": f"{_ATOMIC}: void(&S,S,int,int,int)",
    " ".join(("barrier", "subgroupBarrier", *MEMORY_BARRIERS[1:])): ": void()",
    "memoryBarrier": ": void() void(int,int,int)",
    "controlBarrier": ": void(int,int,int,int)",
    "expectEXT": f"{_ALL}: T(T,T)",
    "assumeEXT": ": void(bool)",
    "subgroupElect": ": bool()",
    "subgroupAll subgroupAny": ": bool(bool)",
    "subgroupAllEqual": f"{_ALL}: bool(T)",
    "subgroupBallot": ": uvec4(bool)",
    "subgroupInverseBallot": ": bool(uvec4)",
    "subgroupBallotBitExtract": ": bool(uvec4,uint)",
    "subgroupBallotBitCount subgroupBallotInclusiveBitCount subgroupBallotExclusiveBitCount "
    "subgroupBallotFindLSB subgroupBallotFindMSB": ": uint(uvec4)",
    "subgroupBroadcastFirst subgroupQuadSwapHorizontal subgroupQuadSwapVertical "
    "subgroupQuadSwapDiagonal": f"{_ALL}: T(T)",
    "subgroupBroadcast subgroupShuffle subgroupShuffleXor subgroupShuffleUp subgroupShuffleDown "
    "subgroupQuadBroadcast subgroupRotate": f"{_ALL}: T(T,uint)",
    "subgroupClusteredRotate": f"{_ALL}: T(T,uint,uint)",
    _scans("Add", "Mul", "Min", "Max"): f"{_NUMBERS}: T(T)",
    _scans("And", "Or", "Xor"): f"{_INTEGERS} bool: T(T)",
    "subgroupClusteredAdd subgroupClusteredMul subgroupClusteredMin "
    "subgroupClusteredMax": f"{_NUMBERS}: T(T,uint)",
    "subgroupClusteredAnd subgroupClusteredOr subgroupClusteredXor": f"{_INTEGERS} bool: T(T,uint)",
    **REINTERPRETATIONS,
}

SYNONYMS = {
    name + suffix: same
    for name, same in {
        "anyInvocation": "subgroupAny",
        "allInvocations": "subgroupAll",
        "allInvocationsEqual": "subgroupAllEqual",
    }.items()
    for suffix in ("", "ARB")
} | {
    "readInvocationARB": "subgroupShuffle",
    "readFirstInvocationARB": "subgroupBroadcastFirst",
    "memoryBarrierAtomicCounter": "memoryBarrierBuffer",
}

FUNCTIONS = {name: row for names, row in _ROWS.items() for name in names.split()}

UNSUPPORTED_FUNCTIONS = {
    "coopMat": "this function of cooperative matrices",
    "coopVec": "cooperative vectors",
    "rayQuery": "ray queries",
    "clock": "shader clocks",
    "dFd": "derivatives in compute shaders",
    "fwidth": "derivatives in compute shaders",
    "textureQueryLod": "derivatives in compute shaders",
    "bfloat16BitsTo": "bfloat16 types",
    "intBitsToBFloat16": "bfloat16 types",
    "uintBitsToBFloat16": "bfloat16 types",
}
"""By how their names start."""

_UVEC3, _UVEC4 = types.vector(UINT, 3), types.vector(UINT, 4)

INPUTS: dict[str, Type] = {
    "gl_GlobalInvocationID": _UVEC3,
    "gl_LocalInvocationID": _UVEC3,
    "gl_LocalInvocationIndex": UINT,
    "gl_WorkGroupID": _UVEC3,
    "gl_NumWorkGroups": _UVEC3,
    "gl_SubgroupSize": UINT,
    "gl_SubgroupInvocationID": UINT,
    "gl_SubgroupID": UINT,
    "gl_NumSubgroups": UINT,
    **{f"gl_Subgroup{relation}Mask": _UVEC4 for relation in ("Eq", "Ge", "Gt", "Le", "Lt")},
}

CONSTANTS: dict[str, int | tuple[int, int, int]] = {
    "gl_MaxComputeWorkGroupCount": (65535, 65535, 65535),
    "gl_MaxComputeWorkGroupSize": (1024, 1024, 64),
    "gl_MaxComputeUniformComponents": 1024,
    "gl_MaxComputeTextureImageUnits": 16,
    "gl_MaxComputeImageUniforms": 8,
    "gl_MaxImageUnits": 8,
    "gl_MinProgramTexelOffset": -8,
    "gl_MaxProgramTexelOffset": 7,
    "gl_DeviceIndex": 0,
    "gl_ScopeDevice": 1,
    "gl_ScopeWorkgroup": 2,
    "gl_ScopeSubgroup": 3,
    "gl_ScopeInvocation": 4,
    "gl_ScopeQueueFamily": 5,
    "gl_SemanticsRelaxed": 0,
    "gl_SemanticsAcquire": 0x2,
    "gl_SemanticsRelease": 0x4,
    "gl_SemanticsAcquireRelease": 0x8,
    "gl_SemanticsMakeAvailable": 0x2000,
    "gl_SemanticsMakeVisible": 0x4000,
    "gl_SemanticsVolatile": 0x8000,
    "gl_StorageSemanticsNone": 0,
    "gl_StorageSemanticsBuffer": 0x40,
    "gl_StorageSemanticsShared": 0x100,
    "gl_StorageSemanticsImage": 0x800,
    "gl_MatrixOperandsSaturatingAccumulation": 0x10,
    "gl_MatrixUseA": 0,
    "gl_MatrixUseB": 1,
    "gl_MatrixUseAccumulator": 2,
    "gl_CooperativeMatrixLayoutRowMajor": 0,
    "gl_CooperativeMatrixLayoutColumnMajor": 1,
}


class Overload(NamedTuple):
    result: Type
    parameters: tuple[Type, ...]
    directions: tuple[str, ...]
    """For each parameter: "in", "out", "inout" or "atomic"."""


@functools.cache
def signatures(name: str, wide: bool = True) -> tuple[Overload, ...]:
    """Every overload of a function in FUNCTIONS. Unless `wide`, S is no 64-bit type."""
    found: dict[Overload, None] = {}
    for group in FUNCTIONS[name].split(";"):
        codes, forms = group.split(":")
        for code in codes.split() or ["f32"]:
            if code.endswith("64") and not wide:
                continue
            for meanings in _meanings(types.SCALARS[code]):
                for form in forms.split():
                    if signature := _instance(form, meanings):
                        found[signature] = None
    return tuple(found)


def _instance(form: str, meanings: dict[str, Type]) -> Overload | None:
    result, *parameters = form.rstrip(")").replace("(", ",").rstrip(",").split(",")
    names = [result, *(parameter.lstrip(">&") for parameter in parameters)]
    if not all(name in meanings or name in types.BY_NAME for name in names):
        return None
    first, *rest = (meanings.get(name) or types.BY_NAME[name] for name in names)
    directions = ({">": "out", "&": "atomic"}.get(parameter[0], "in") for parameter in parameters)
    return Overload(first, tuple(rest), tuple(directions))


@functools.cache
def _meanings(scalar: Scalar) -> list[dict[str, Type]]:
    """What the letters of a signature stand for, for each shape in turn."""
    letters = {"B": "bool", "I": "i32", "U": "u32", "F": "f32", "W": f"u{scalar.bits}"}
    letters |= {f"{code}N": code for code in ("f16", "i16", "u16", "f64", "i64", "u64")}
    result = []
    for size in (1, 2, 3, 4):
        shape: dict[str, Type] = {"S": scalar, "T": types.vector(scalar, size)}
        shape |= {key: types.vector(types.SCALARS[code], size) for key, code in letters.items()}
        result.append(shape | {"V": shape["T"]} if size > 1 else shape)
        for rows in (2, 3, 4) if size > 1 and scalar.kind == "f" else ():
            shape = {"S": scalar, "M": types.matrix(scalar, size, rows)}
            shape |= {"column": types.vector(scalar, rows), "row": types.vector(scalar, size)}
            shape["transposed"] = types.matrix(scalar, rows, size)
            result.append(shape | {"square": shape["M"]} if size == rows else shape)
    return result
