"""The numbers that stand in operands."""

from enum import IntEnum


class StorageClass(IntEnum):
    UNIFORM_CONSTANT = 0
    INPUT = 1
    UNIFORM = 2
    WORKGROUP = 4
    PRIVATE = 6
    FUNCTION = 7
    PUSH_CONSTANT = 9
    STORAGE_BUFFER = 12
    PHYSICAL_STORAGE_BUFFER = 5349


REFUSED_STORAGE_CLASSES = {3: "Output", 5: "CrossWorkgroup", 8: "Generic", 10: "AtomicCounter"}


class Decoration(IntEnum):
    SPEC_ID = 1
    BLOCK = 2
    BUFFER_BLOCK = 3
    ROW_MAJOR = 4
    ARRAY_STRIDE = 6
    MATRIX_STRIDE = 7
    BUILT_IN = 11
    VOLATILE = 21
    COHERENT = 23
    NON_WRITABLE = 24
    NON_READABLE = 25
    BINDING = 33
    DESCRIPTOR_SET = 34
    OFFSET = 35
    NO_CONTRACTION = 42


DECORATIONS_WITH_A_NUMBER = frozenset((1, 6, 7, 11, 33, 34, 35))

HINTS = frozenset(
    (
        *(0, 40, 4469, 4470),  # RelaxedPrecision, FPFastMathMode, NoSignedWrap, NoUnsignedWrap
        *(5, 8, 9),  # ColMajor, which is the default, GLSLShared, GLSLPacked
        *(19, 20, 5355, 5356, 44, 46),  # Restrict and Aliased, of pointers too, and Alignment
        *(26, 27, 5300),  # Uniform, UniformId, NonUniform
        *(13, 14, 15, 16, 17, 18, 30, 31, 32, 43),  # Those of other stages' inputs and outputs.
        *(5634, 5635, 5636),  # HLSL's reflection.
    )
)
"""The decorations that a translation may ignore."""

REFUSED_DECORATIONS = {28: "SaturatedConversion", 39: "FPRoundingMode", 41: "LinkageAttributes"}

COMPUTE_MODEL = 5
OTHER_MODELS = {
    0: "a vertex shader",
    1: "a tessellation shader",
    2: "a tessellation shader",
    3: "a geometry shader",
    4: "a fragment shader",
    6: "an OpenCL kernel",
}

LOCAL_SIZE, LOCAL_SIZE_ID = 17, 38
HARMLESS_MODES = frozenset((18, 39, 5289, 5290, 6028))
"""Hints at the local size, groups for derivatives (whose use is refused), and fast math."""
REFUSED_MODES = {
    4421: "SubgroupUniformControlFlowKHR",
    4459: "DenormPreserve",
    4460: "DenormFlushToZero",
    4461: "SignedZeroInfNanPreserve",
    4462: "RoundingModeRTE",
    4463: "RoundingModeRTZ",
    6023: "MaximallyReconvergesKHR",
}

WORKGROUP_SIZE, DEVICE_INDEX = 25, 4438
INPUTS = {
    24: "gl_NumWorkGroups",
    26: "gl_WorkGroupID",
    27: "gl_LocalInvocationID",
    28: "gl_GlobalInvocationID",
    29: "gl_LocalInvocationIndex",
    36: "gl_SubgroupSize",
    38: "gl_NumSubgroups",
    40: "gl_SubgroupID",
    41: "gl_SubgroupInvocationID",
    4416: "gl_SubgroupEqMask",
    4417: "gl_SubgroupGeMask",
    4418: "gl_SubgroupGtMask",
    4419: "gl_SubgroupLeMask",
    4420: "gl_SubgroupLtMask",
}
"""The built-in variables."""

WORKGROUP_SCOPE, SUBGROUP_SCOPE = 2, 3

IMAGE_DIMENSIONS = ("1D", "2D", "3D", "Cube", "2DRect", "Buffer")
IMAGE_FORMATS = (
    *("", "rgba32f", "rgba16f", "r32f", "rgba8", "rgba8_snorm", "rg32f", "rg16f"),
    *("r11f_g11f_b10f", "r16f", "rgba16", "rgb10_a2", "rg16", "rg8", "r16", "r8"),
    *("rgba16_snorm", "rg16_snorm", "rg8_snorm", "r16_snorm", "r8_snorm"),
    *("rgba32i", "rgba16i", "rgba8i", "r32i", "rg32i", "rg16i", "rg8i", "r16i", "r8i"),
    *("rgba32ui", "rgba16ui", "rgba8ui", "r32ui", "rgb10_a2ui", "rg32ui", "rg16ui", "rg8ui"),
    *("r16ui", "r8ui"),
)
"""By GLSL's names."""
