#version 450
#extension GL_EXT_control_flow_attributes : require
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { vec4 data[]; };
const int ROWS = 2;
void main() {
    vec4 sums[ROWS];
    uint at = gl_GlobalInvocationID.x;
    [[unroll]] for (int row = 0; row < ROWS; row++) {
        // Said once.
        sums[row] = vec4(0);
        [[unroll]] for (int k = 0; k <= row; k++) {
            int offset = row * 4 + k;
            if (at + offset > 100u) continue;
            sums[row][k] += data[at + offset].x;
        }
    }
    [[unroll]] for (int row = 0; row < ROWS; row++) {
        if (sums[row].x < 0.0) break;
        data[row] = sums[row];
    }
    [[unroll]] for (uint k = 0u; k < at; k++) data[k].x = 0.0;
}
