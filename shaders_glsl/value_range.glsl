// A kernel finds the range of the values that it sees, zero included, unless MEASURE is 0. That is
// the number of bits in which they are stored.
//
// A range is two words, the bits of -least and of the largest, so that max() joins two and keeps a
// NaN. Every workgroup joins its own to one in `measured`, which starts as zeros.

#if MEASURE
layout(binding = 15) buffer Measured { uint measured[]; };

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

// On a positive float's bits, since a driver may leave out a conversion to float16 and back.
uint rounded_to_half(uint bits) {
    if (bits >= floatBitsToUint(65520.0)) return max(bits, 0x7f800000u);
    float units = uintBitsToFloat(bits) * 16777216.0;  // of the smallest half
    if (units < 1024) return floatBitsToUint(roundEven(units) / 16777216.0);
    return (bits + 0xfff + (bits >> 13 & 1)) >> 13 << 13;
}

// All of the workgroup must call this.
void finish_range(uint at) {
    uint side = gl_LocalInvocationIndex;
    if (side < 2) workgroup_range[side] = 0;
    barrier();
    atomicMax(workgroup_range[0], own_least - SIGN);
    atomicMax(workgroup_range[1], uint(own_largest));
    barrier();
    if (side >= 2) return;
    uint reach = workgroup_range[side];
    if (MEASURE == 16) reach = rounded_to_half(reach);
    if (reach > 0) atomicMax(measured[at + side], reach);
}

#define RANGE_FIELD uint measured_at;
#else
#define add_to_range(values)
#define finish_range(at)
#define RANGE_FIELD
#endif
