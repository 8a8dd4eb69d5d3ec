#version 460
// Constant expressions wrap, truncate and convert as those at run time do.
#extension GL_GOOGLE_include_directive : require
#define NARROW_TYPES
#include "harness.glsl"

layout(constant_id = 0) const int COUNT = 3;
layout(constant_id = 1) const uint ZERO = 0;
layout(constant_id = 2) const float SCALE = 1.5;
layout(constant_id = 3) const bool FLAG = true;
const int DOUBLED = COUNT * 2;
const ivec2 BOTH = ivec2(COUNT, -COUNT);
struct Row { int id; float weights[2]; };
const Row ROWS[] = {{1, {0.5, 1}}, Row(2, float[](2, 3))};
const uvec2 SIZE = gl_WorkGroupSize.xy + 1u;
shared int cells[DOUBLED + 1][COUNT];
shared float sized[SIZE.x * ROWS.length()];

layout(constant_id = 21) const uint FEW = 3u;
const uint WRAPPED = -FEW;

void main() {
    const int SIDE = 4;
    const mat2 UNIT = mat2(1, 2, 3, 4);
    int side = SIDE;
    vec2 column = UNIT[0];
    const int AREA = SIDE * SIDE;
    SEE(side + AREA); SEE(column[j.x & 1] + UNIT[0].y);
    SEE(WRAPPED);
    SEE(-7 / 2); SEE(7 / -2); SEE(-2147483648); SEE(-(-2147483647 - 1)); SEE(2147483647 * 3); SEE(~0u);
    SEE(1 << 31); SEE(-1 >> 31); SEE(0xFFFFFFFFu << 31u); SEE(ivec2(0x7FFFFFFF, 5) + 1); SEE(1u - 2);
    SEE(int(-2.9)); SEE(uint(3.9e9)); SEE(float(0xFFFFFFFFu)); SEE(float(16777217)); SEE(bool(0.5)); SEE(int(true));
    SEE(i.x + 0x80000000); SEE(u.x * -1); SEE(u.x & ~3); SEE(i.x - -2147483648); SEE(uvec2(-1, 2)); SEE(-1 < 1u);
    SEE(1 / 3 * 3.0); SEE(1.0 / 3); SEE(5 % 3); SEE(.1e1); SEE(1e-3F); SEE(0777); SEE(0XaBu); SEE(1.5HF);
    SEE(ROWS[j.x & 1].weights[j.y & 1]); SEE(ROWS[1] == ROWS[1]); SEE(vec3(1, 2, 3)[u.x % 3u]); SEE(SIZE);
    SEE(mat2(1, 2, 3, 4)[j.x & 1]); SEE(sized.length()); SEE(cells.length()); SEE(cells[0].length());
    SEE(DOUBLED); SEE(BOTH); SEE(-COUNT / 2); SEE(ZERO - 1u); SEE(COUNT << 30); SEE(COUNT * 1000000000);
    SEE(uint(-COUNT)); SEE(FLAG ? COUNT : 7); SEE(SCALE * COUNT); SEE(float16_t(SCALE)); SEE(BOTH[j.x & 1]);
    if (ZERO != 0u) SEE(u.x / ZERO + 10u % ZERO);
    if (COUNT > 4) SEE(x[COUNT + 1]);
    if (ZERO > 0u) SEE(1u << ZERO - 1u);
    if (SCALE < 0.0) SEE(sqrt(-SCALE) + float16_t(SCALE * 1e9));
    if (seen < 0) SEE(i.x / 0 + i.y % 0 + (i.z << 40) + clamp(i.w, 5, 1) + log(-1.0));
    int local[COUNT];
    for (int k = 0; k < local.length(); k++) local[k] = k * j.x;
    SEE(local[COUNT - 1]);
    Row kept;
    Row[1] wrapped = Row[](kept = Row(3, float[](0.25, 0.5)));
    mat2 turn = mat2(vec2(1, 2), (kept.id++, vec2(3, 4)));
    SEE(wrapped[0].weights[1] * 4.0); SEE(ivec2(turn[1] * 4.0));
    const int fixed_at_run_time = j.x & 3;
    SEE(fixed_at_run_time);
}
