#version 460
// The matrix functions, operators and constructors, square or not.
#extension GL_GOOGLE_include_directive : require
#include "harness.glsl"

void main() {
    INPUT mat4 a = mat4(x, y, z, unit) + mat4(12.0);
    INPUT mat3 b = mat3(a);
    INPUT mat2 c = mat2(b);
    INPUT mat2x3 tall = mat2x3(x.xyz, y.xyz);
    INPUT mat4x2 wide = mat4x2(x, y);
    SEE(determinant(a)); SEE(determinant(b)); SEE(determinant(c));
    SEE_COLUMNS(inverse(a)); SEE_COLUMNS(inverse(b)); SEE_COLUMNS(inverse(c));
    SEE_COLUMNS(transpose(tall)); SEE_COLUMNS(outerProduct(x.xyz, y.xy));
    SEE_COLUMNS(matrixCompMult(wide, wide)); SEE_COLUMNS(tall * wide); SEE_COLUMNS(wide * a);
    SEE(tall * x.xy); SEE(x.xyz * tall); SEE(c * (i.xy & 3));
    SEE_COLUMNS(1.0 - tall); SEE_COLUMNS(2 / c); SEE_COLUMNS(tall / tall[0][0]); SEE_COLUMNS(c * 2);
    SEE_COLUMNS(mat3x4(tall)); SEE_COLUMNS(mat4x3(x.x)); SEE_COLUMNS(mat2(p)); SEE_COLUMNS(mat2(1, i.xyz & 3));
    SEE(vec4(c)); SEE(vec3(wide)); SEE(ivec2(b)); SEE(c == mat2(a)); SEE(tall != tall * 2.0);

    mat2 m = c;
    m *= mat2(y); SEE_COLUMNS(m);
    m += 1.0; m -= c; m /= 4.0; m++; SEE_COLUMNS(--m);
    m /= c + 20.0; SEE_COLUMNS(m);
    vec2 row = z.xy;
    row *= c; SEE(row);
    row.yx *= m; SEE(row);
    m[i.x & 1][j.x & 1] = 9.0; m[j.y & 1].yx += x.xy; SEE_COLUMNS(m);
}
