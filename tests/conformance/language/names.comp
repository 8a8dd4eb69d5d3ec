#version 460
// Names that WGSL reserves, predeclares or scopes in another way.
#extension GL_GOOGLE_include_directive : require
#include "harness.glsl"

struct f32 { int type; int _; int self; };
struct vec2f { f32 array; };
int var = 1, var_ = 2, var_1 = 3, main_ = 4, global_id = 5, local_index = 6;
int bitcast(int u32) { return u32 + 1; }
int pick(int a) { return 1; }
int pick(float a) { return 2; }
int pick_1(int a) { return 3; }
int pick_f32(int a) { return 4; }
int early() { return var * 10; }
float max(float a, float b, float c) { return max(a, max(b, c)); }
int workgroupBarrier() { return 7; }
int first() { int later = 8; return later; }
int later = 9;

void main() {
    vec2f ptr = vec2f(f32(i.x, i.y, i.z));
    int atomic = ptr.array.type, loop = ptr.array._, fn = ptr.array.self, select = 2, i32 = 3, _x = 4, _ = 5;
    SEE(p.x ? atomic : select); SEE(int(x.x) + i32 + loop + fn + _x + _); SEE(bitcast(floatBitsToInt(y.x)));
    SEE(ivec4(var, var_, var_1, main_)); SEE(global_id + local_index + int(gl_GlobalInvocationID.x));
    SEE(ivec4(pick(1), pick(1.0), pick_1(1), pick_f32(1))); SEE(max(x.x, y.x, z.x));
    SEE(workgroupBarrier()); barrier(); SEE(first() + later);
    int var = var + 10, early = early();
    SEE(ivec2(var, early));
    float all = 1.0, floor = 2.0, countOneBits = 3.0, atan2 = 4.0;
    SEE(i.xy == j.xy); SEE(mod(x.x, floor) + all); SEE(bitCount(j.x) + countOneBits); SEE(atan(x.x, atan2));
    { struct f32 { float other; }; f32 inner = f32(x.x); SEE(inner.other); }
    { struct { int a; } nameless = {j.x}; SEE(nameless.a); }
    int tmp = 1, temp = 2, value = 3, index = 4, old = 5, result = 6;
    ivec4 w = i;
    w.xy = ivec2(tmp++, temp++) + (value = index + old) + result;
    SEE(w); SEE(ivec3(tmp, temp, value));
    if (p.x) int tmp = 50;
    SEE(tmp);
}
