#version 460
// The angle, trigonometry and exponential functions.
#extension GL_GOOGLE_include_directive : require
#include "harness.glsl"

void main() {
    SEE(radians(x)); SEE(radians(x.y)); SEE(degrees(x)); SEE(degrees(90));
    SEE(sin(x)); SEE(cos(x.xyz)); SEE(tan(unit)); SEE(sin(2));
    SEE(asin(unit)); SEE(acos(unit.xy)); SEE(atan(x)); SEE(atan(y, x)); SEE(atan(y.x, x.x));
    SEE(sinh(x)); SEE(cosh(x)); SEE(tanh(x)); SEE(tanh(x * 100.0));
    SEE(asinh(x)); SEE(acosh(positive + 1.0)); SEE(atanh(unit));
    SEE(pow(positive, y)); SEE(pow(positive.x, 2)); SEE(pow(2, y.x));
    SEE(exp(x)); SEE(exp2(x)); SEE(exp(x * 4.0 - 200.0)); SEE(log(positive)); SEE(log2(positive));
    SEE(sqrt(positive)); SEE(inversesqrt(positive)); SEE(sqrt(u.x & 255u));
}
