"""The words that the parser knows. Names of types are not among them: the checker knows those."""

QUALIFIERS = frozenset(
    {
        *("const", "in", "out", "inout", "uniform", "buffer", "shared", "precise", "invariant"),
        *("coherent", "volatile", "restrict", "readonly", "writeonly", "highp", "mediump", "lowp"),
        *("devicecoherent", "queuefamilycoherent", "workgroupcoherent", "subgroupcoherent"),
        *("nonprivate", "attribute", "varying", "flat", "smooth", "noperspective", "centroid"),
        *("spirv_by_reference", "spirv_literal"),
    }
)

# Qualifiers of other stages or of extensions, which shaders also use as plain names.
SOFT_QUALIFIERS = frozenset({"sample", "patch", "nonuniformEXT", "nontemporal"})

KEYWORDS = QUALIFIERS | {
    *("layout", "precision", "struct", "true", "false", "if", "else", "switch", "case", "default"),
    *("for", "while", "do", "break", "continue", "return", "discard"),
}

# Types that take parameters in angle brackets.
GENERIC_TYPES = frozenset(
    {
        *("coopmat", "fcoopmatNV", "icoopmatNV", "ucoopmatNV", "coopvecNV"),
        *("tensorLayoutNV", "tensorViewNV", "tensorARM"),
    }
)
