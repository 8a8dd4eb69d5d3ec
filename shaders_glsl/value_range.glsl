// Measures the range of the values that a dispatch sees, zero included.
//
// A range is two words, the bits of -least and of the largest, so that max() joins two and keeps a
// NaN. Every workgroup joins its own to the one at `p.measured_at`, which starts as zeros.

layout(binding = 7) buffer Measured { uint measured[]; };

const uint SIGN = 0x80000000u;

shared uint workgroup_range[2];

// As unsigned integers, negative floats grow with their size. As signed ones, positive floats do.
uint own_least = SIGN;
int own_largest = 0;

void add_to_range(vec4 values) {
    [[unroll]] for (uint lane = 0; lane < 4; lane++) {
        own_least = max(own_least, floatBitsToUint(values[lane]));
        own_largest = max(own_largest, floatBitsToInt(values[lane]));
    }
}

void finish_range() {
    uint side = gl_LocalInvocationIndex;
    if (side < 2) workgroup_range[side] = 0;
    barrier();
    atomicMax(workgroup_range[0], own_least - SIGN);
    atomicMax(workgroup_range[1], uint(own_largest));
    barrier();
    if (side < 2 && workgroup_range[side] > 0)
        atomicMax(measured[p.measured_at + side], workgroup_range[side]);
}
