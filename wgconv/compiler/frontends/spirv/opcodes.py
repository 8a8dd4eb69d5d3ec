"""The instructions that wgconv knows, by number.

A row gives the form of some instructions, and their names. Numbers run on from the last one given.
In a form, t is a result type, r a result, i an id and l a literal. What may follow those is * for
ids, . for literals, or m for a mask and then ids.
"""

from __future__ import annotations

import re
from typing import NamedTuple

_ROWS = (
    # Debugging, annotations and modes.
    (".", "0 Nop 2 SourceContinued Source SourceExtension 8 Line 317 NoLine 330 ModuleProcessed"),
    (".", "7 String 10 Extension 17 Capability 5632 DecorateString MemberDecorateString"),
    ("il.", "5 Name 16 ExecutionMode 331 ExecutionModeId 71 Decorate 332 DecorateId"),
    ("ill.", "6 MemberName 72 MemberDecorate"),
    ("rl.", "11 ExtInstImport"),
    ("ll", "14 MemoryModel"),
    ("lll.", "15 EntryPoint"),
    ("r", "73 DecorationGroup"),
    ("i.", "74 GroupDecorate GroupMemberDecorate"),
    # Types.
    ("r", "19 TypeVoid TypeBool 26 TypeSampler 4472 TypeRayQueryKHR"),
    ("r", "5341 TypeAccelerationStructureKHR"),
    ("rll", "21 TypeInt 32 TypePointer"),
    ("rl.", "22 TypeFloat 4417 TypeUntypedPointerKHR"),
    ("ril", "23 TypeVector TypeMatrix"),
    ("rillllll.", "25 TypeImage"),
    ("ri", "27 TypeSampledImage 29 TypeRuntimeArray"),
    ("rii", "28 TypeArray"),
    ("r*", "30 TypeStruct 5358 TypeCooperativeMatrixNV 5288 TypeVectorIdEXT"),
    ("ri*", "33 TypeFunction"),
    ("il", "39 TypeForwardPointer"),
    ("riiiii", "4456 TypeCooperativeMatrixKHR"),
    # Constants and variables.
    ("tr", "1 Undef 41 ConstantTrue ConstantFalse 46 ConstantNull"),
    ("tr", "48 SpecConstantTrue SpecConstantFalse"),
    ("trl.", "43 Constant 50 SpecConstant 52 SpecConstantOp"),
    ("tr*", "44 ConstantComposite 51 SpecConstantComposite"),
    ("tri", "4461 ConstantCompositeReplicateEXT SpecConstantCompositeReplicateEXT"),
    ("trl*", "59 Variable"),
    # Functions and control flow.
    ("trll", "54 Function"),
    ("tr", "55 FunctionParameter"),
    ("", "56 FunctionEnd 253 Return 255 Unreachable"),
    ("tri*", "57 FunctionCall"),
    ("tr*", "245 Phi"),
    ("iil.", "246 LoopMerge"),
    ("il", "247 SelectionMerge"),
    ("r", "248 Label"),
    ("i", "249 Branch 254 ReturnValue 5630 AssumeTrueKHR"),
    ("iii.", "250 BranchConditional"),
    ("ii.", "251 Switch"),
    # Memory.
    ("triii", "60 ImageTexelPointer"),
    ("tri.", "61 Load"),
    ("ii.", "62 Store CopyMemory"),
    ("tri*", "65 AccessChain InBoundsAccessChain"),
    ("tril", "68 ArrayLength"),
    ("iii", "224 ControlBarrier"),
    ("ii", "225 MemoryBarrier"),
    ("triii", "227 AtomicLoad 232 AtomicIIncrement AtomicIDecrement"),
    ("iiii", "228 AtomicStore"),
    ("triiiiii", "230 AtomicCompareExchange"),
    ("triiii", "229 AtomicExchange 234 AtomicIAdd AtomicISub AtomicSMin AtomicUMin AtomicSMax"),
    ("triiii", "239 AtomicUMax AtomicAnd AtomicOr AtomicXor"),
    ("triiii", "5614 AtomicFMinEXT AtomicFMaxEXT 6035 AtomicFAddEXT"),
    # Composites.
    ("trii", "77 VectorExtractDynamic"),
    ("triii", "78 VectorInsertDynamic"),
    ("triil.", "79 VectorShuffle 82 CompositeInsert"),
    ("tri*", "80 CompositeConstruct"),
    ("tril.", "81 CompositeExtract"),
    ("tri", "83 CopyObject Transpose 400 CopyLogical 4463 CompositeConstructReplicateEXT"),
    # Images.
    ("trii", "86 SampledImage 103 ImageQuerySizeLod"),
    ("triim", "88 ImageSampleExplicitLod 92 ImageSampleProjExplicitLod 95 ImageFetch 98 ImageRead"),
    ("triiim", "90 ImageSampleDrefExplicitLod 94 ImageSampleProjDrefExplicitLod"),
    ("triiim", "96 ImageGather ImageDrefGather"),
    ("iiim", "99 ImageWrite"),
    ("tri", "100 Image 104 ImageQuerySize 106 ImageQueryLevels ImageQuerySamples"),
    # Arithmetic.
    ("tril*", "12 ExtInst 4433 ExtInstWithForwardRefsKHR"),
    ("tri", "109 ConvertFToU ConvertFToS ConvertSToF ConvertUToF UConvert SConvert FConvert"),
    ("tri", "116 QuantizeToF16 124 Bitcast 126 SNegate FNegate 154 Any All IsNan IsInf"),
    ("tri", "168 LogicalNot 200 Not 204 BitReverse BitCount"),
    ("trii", "128 IAdd FAdd ISub FSub IMul FMul UDiv SDiv FDiv UMod SRem SMod FRem FMod"),
    ("trii", "142 VectorTimesScalar MatrixTimesScalar VectorTimesMatrix MatrixTimesVector"),
    ("trii", "146 MatrixTimesMatrix OuterProduct Dot"),
    ("trii", "149 IAddCarry ISubBorrow UMulExtended SMulExtended"),
    ("trii", "164 LogicalEqual LogicalNotEqual LogicalOr LogicalAnd 170 IEqual INotEqual"),
    ("trii", "172 UGreaterThan SGreaterThan UGreaterThanEqual SGreaterThanEqual"),
    ("trii", "176 ULessThan SLessThan ULessThanEqual SLessThanEqual"),
    ("trii", "180 FOrdEqual FUnordEqual FOrdNotEqual FUnordNotEqual FOrdLessThan FUnordLessThan"),
    ("trii", "186 FOrdGreaterThan FUnordGreaterThan FOrdLessThanEqual FUnordLessThanEqual"),
    ("trii", "190 FOrdGreaterThanEqual FUnordGreaterThanEqual"),
    ("trii", "194 ShiftRightLogical ShiftRightArithmetic ShiftLeftLogical"),
    ("trii", "197 BitwiseOr BitwiseXor BitwiseAnd 5631 ExpectKHR"),
    ("triii", "169 Select 202 BitFieldSExtract BitFieldUExtract 4427 FmaKHR"),
    ("triiii", "201 BitFieldInsert"),
    ("trii.", "4450 SDot UDot SUDot"),
    ("triii.", "4453 SDotAccSat UDotAccSat SUDotAccSat"),
    # Subgroups.
    ("tri*", "333 GroupNonUniformElect GroupNonUniformAll GroupNonUniformAny"),
    ("tri*", "336 GroupNonUniformAllEqual GroupNonUniformBroadcast GroupNonUniformBroadcastFirst"),
    ("tri*", "339 GroupNonUniformBallot GroupNonUniformInverseBallot"),
    ("tri*", "341 GroupNonUniformBallotBitExtract 343 GroupNonUniformBallotFindLSB"),
    ("tri*", "344 GroupNonUniformBallotFindMSB GroupNonUniformShuffle GroupNonUniformShuffleXor"),
    ("tri*", "347 GroupNonUniformShuffleUp GroupNonUniformShuffleDown"),
    ("tri*", "365 GroupNonUniformQuadBroadcast 4431 GroupNonUniformRotateKHR"),
    ("triii", "366 GroupNonUniformQuadSwap"),
    ("trili*", "342 GroupNonUniformBallotBitCount 349 GroupNonUniformIAdd GroupNonUniformFAdd"),
    ("trili*", "351 GroupNonUniformIMul GroupNonUniformFMul GroupNonUniformSMin"),
    ("trili*", "354 GroupNonUniformUMin GroupNonUniformFMin GroupNonUniformSMax"),
    ("trili*", "357 GroupNonUniformUMax GroupNonUniformFMax GroupNonUniformBitwiseAnd"),
    ("trili*", "360 GroupNonUniformBitwiseOr GroupNonUniformBitwiseXor"),
    ("trili*", "362 GroupNonUniformLogicalAnd GroupNonUniformLogicalOr GroupNonUniformLogicalXor"),
    ("tri", "4421 SubgroupBallotKHR SubgroupFirstInvocationKHR"),
    ("tri", "4428 SubgroupAllKHR SubgroupAnyKHR SubgroupAllEqualKHR"),
    ("trii", "4432 SubgroupReadInvocationKHR"),
    # Cooperative matrices. A mask that follows the stride is taken for an id, to no harm.
    ("trii*", "4457 CooperativeMatrixLoadKHR"),
    ("iii*", "4458 CooperativeMatrixStoreKHR"),
    ("triii.", "4459 CooperativeMatrixMulAddKHR"),
    ("tri", "4460 CooperativeMatrixLengthKHR"),
    # Known so that they can be refused by name.
    ("tr*", "67 PtrAccessChain 117 ConvertPtrToU 120 ConvertUToPtr 401 PtrEqual PtrNotEqual"),
    ("tr*", "403 PtrDiff 4418 UntypedVariableKHR UntypedAccessChainKHR 5056 ReadClockKHR"),
    ("tr*", "87 ImageSampleImplicitLod 89 ImageSampleDrefImplicitLod 105 ImageQueryLod"),
    ("tr*", "91 ImageSampleProjImplicitLod 93 ImageSampleProjDrefImplicitLod"),
    ("tr*", "207 DPdx DPdy Fwidth DPdxFine DPdyFine FwidthFine DPdxCoarse DPdyCoarse FwidthCoarse"),
    ("tr*", "306 ImageSparseSampleExplicitLod 313 ImageSparseFetch ImageSparseGather"),
    ("tr*", "316 ImageSparseTexelsResident 320 ImageSparseRead"),
    ("tr*", "4477 RayQueryProceedKHR 5296 GroupNonUniformPartitionEXT"),
    ("*", "4473 RayQueryInitializeKHR 252 Kill 4416 TerminateInvocation"),
    ("tr*", "5359 CooperativeMatrixLoadNV 5361 CooperativeMatrixMulAddNV"),
    ("tr*", "5362 CooperativeMatrixLengthNV"),
    ("*", "5360 CooperativeMatrixStoreNV"),
)


class Opcode(NamedTuple):
    name: str
    """Without its "Op"."""
    has_type: bool
    has_result: bool
    least: int
    """How many operands it needs after its type and its result."""
    most: int
    leading_ids: int
    """How many of those operands are ids, from the first on."""
    later_ids: int
    """The operand from which on all are ids again."""


_ANY_NUMBER = 1 << 16


def _table() -> dict[int, Opcode]:
    table = {}
    for form, names in _ROWS:
        parts = re.fullmatch(r"(t?)(r?)((i*)(l*)i*)([*.m]?)", form)
        assert parts is not None
        has_type, has_result, operands, ids, literals, rest = parts.groups()
        most = _ANY_NUMBER if rest else len(operands)
        later = {"*": len(ids) + len(literals), "m": len(ids) + 1}.get(rest, _ANY_NUMBER)
        number = 0
        for name in names.split():
            if name.isdigit():
                number = int(name)
                continue
            shape = bool(has_type), bool(has_result), len(operands), most, len(ids), later
            table[number] = Opcode(name, *shape)
            number += 1
    return table


BY_NUMBER = _table()
BY_NAME = {opcode.name: opcode for opcode in BY_NUMBER.values()}
