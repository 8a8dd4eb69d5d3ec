// Numbering a workgroup's THREADS invocations by subgroups, if SUBGROUPS is 1. If not, each counts
// as a subgroup of its own.

#ifndef SUBGROUPS
#define SUBGROUPS 0
#endif

#if SUBGROUPS
#extension GL_KHR_shader_subgroup_shuffle : require
#endif

uint subgroup_size() {
#if SUBGROUPS
    return THREADS / gl_NumSubgroups;  // gl_SubgroupSize may be more than a pipeline uses.
#else
    return 1;
#endif
}

uint local_index() {
#if SUBGROUPS
    return gl_SubgroupID * subgroup_size() + gl_SubgroupInvocationID;
#else
    return gl_LocalInvocationID.x;
#endif
}
