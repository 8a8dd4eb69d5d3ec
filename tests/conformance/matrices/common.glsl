// Matrices of the adapter's shape, on small whole numbers, so that every result is exact.
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_control_flow_attributes : require

layout(constant_id = 0) const uint M = 16;
layout(constant_id = 1) const uint N = 16;
layout(constant_id = 2) const uint K = 16;
layout(local_size_x_id = 3, local_size_y = 2) in;  // Two subgroups.

#define LEFT(type) coopmat<type, gl_ScopeSubgroup, M, K, gl_MatrixUseA>
#define RIGHT(type) coopmat<type, gl_ScopeSubgroup, K, N, gl_MatrixUseB>
#define SUM(type) coopmat<type, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator>
#define ROWS gl_CooperativeMatrixLayoutRowMajor
#define COLUMNS gl_CooperativeMatrixLayoutColumnMajor
#define THREADS (2u * gl_WorkGroupSize.x)

layout(binding = 0) readonly buffer Halves { float16_t halves[]; };
layout(binding = 0) readonly buffer Blocks { uvec4 blocks[]; };
layout(binding = 1) buffer Floats { float floats[]; };

uint results = 0u;
void see(SUM(float) sum) {
    coopMatStore(sum, floats, (results * 2u + gl_SubgroupID) * M * N, N, ROWS);
    results++;
}
