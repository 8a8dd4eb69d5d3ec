#version 460
// The geometric and vector relational functions, which also take scalars.
#extension GL_GOOGLE_include_directive : require
#include "harness.glsl"

void main() {
    SEE(length(x)); SEE(length(x.x)); SEE(distance(x.xyz, y.xyz)); SEE(distance(x.x, y.x));
    SEE(dot(x, y)); SEE(dot(x.x, y.x)); SEE(dot(i.xy & 7, x.xy)); SEE(cross(x.xyz, y.xyz));
    SEE(normalize(x)); SEE(normalize(x.x)); SEE(faceforward(x, y, z)); SEE(faceforward(x.x, y.x, z.x));
    SEE(reflect(x, normalize(y))); SEE(reflect(x.x, sign(y.x)));
    SEE(refract(normalize(x), normalize(y), 0.5)); SEE(refract(normalize(x.xy), vec2(0, 1), 9.0));
    SEE(refract(sign(x.x), sign(y.x), 0.75));
    SEE(lessThan(x, y)); SEE(lessThanEqual(i, j)); SEE(greaterThan(u, v)); SEE(lessThan(i, v));
    SEE(greaterThanEqual(x.xy, x.xx)); SEE(equal(p, q)); SEE(notEqual(p.xyz, q.xyz));
    SEE(equal(i & 1, j & 1)); SEE(notEqual(floor(x), floor(y)));
    SEE(any(p)); SEE(all(p.xy)); SEE(not(p));
}
