// Functions of one element, alone or fused into the end of another kernel. ACTIVATION is an index
// into FUNCTIONS in ops/activation.py, and `args` is (alpha, beta, 0, 0).
// No exponential here can overflow unless the true result does.

layout(constant_id = 100) const int ACTIVATION = 0;

vec4 choose(bvec4 condition, vec4 yes, vec4 no) {
    return mix(no, yes, condition);
}

// exp(x) - 1 for x <= 0, without the cancellation near zero.
vec4 exp_minus_one(vec4 x) {
    vec4 series = x * (1 + x * (1 / 2.0 + x * (1 / 6.0 + x * (1 / 24.0 + x / 120))));
    return choose(greaterThan(x, vec4(-0.125)), series, exp(x) - 1);
}

// log(1 + x) for x >= 0, without the rounding of 1 + x near zero.
vec4 log_one_plus(vec4 x) {
    vec4 series = x * (1 - x * (1 / 2.0 - x * (1 / 3.0 - x * (1 / 4.0 - x / 5))));
    return choose(lessThan(x, vec4(0.0625)), series, log(1 + x));
}

vec4 logistic(vec4 x) {
    vec4 e = exp(-abs(x));
    return choose(lessThan(x, vec4(0)), e, vec4(1)) / (1 + e);
}

// 1 - erf(x) for x >= 0, within 1.5e-7 (Abramowitz and Stegun, formula 7.1.26).
vec4 erf_tail(vec4 x) {
    vec4 t = 1 / (1 + 0.3275911 * x);
    vec4 high = 1.421413741 + t * (-1.453152027 + t * 1.061405429);
    return t * (0.254829592 + t * (-0.284496736 + t * high)) * exp(-x * x);
}

// Unlike clamp(), this passes NaN on.
vec4 clip(vec4 x, float low, float high) {
    vec4 raised = choose(lessThan(x, vec4(low)), vec4(low), x);
    return choose(greaterThan(raised, vec4(high)), vec4(high), raised);
}

// `slope` is what negative values are multiplied by in leaky ReLU and PReLU.
vec4 activate(vec4 x, vec4 slope, vec4 args) {
    float alpha = args.x;
    float beta = args.y;
    bvec4 negative = lessThan(x, vec4(0));
    vec4 y;
    if (ACTIVATION == 0) {
        y = x;
    } else if (ACTIVATION == 1) {
        y = clip(x, alpha, beta);
    } else if (ACTIVATION == 2) {
        y = choose(negative, x * slope, x);
    } else if (ACTIVATION == 3) {
        y = logistic(x);
    } else if (ACTIVATION == 4) {
        y = clip(alpha * x + beta, 0, 1);
    } else if (ACTIVATION == 5) {
        y = x * clip(alpha * x + beta, 0, 1);
    } else if (ACTIVATION == 6) {
        y = x * logistic(x);
    } else if (ACTIVATION == 7) {
        // tanh(log(1 + e)) is n / (n + 2), which has rounded to 1 long before x is 20.
        vec4 e = exp(min(x, 20));
        vec4 n = e * (e + 2);
        y = x * (n / (n + 2));
    } else if (ACTIVATION == 8) {
        vec4 e = exp_minus_one(-2 * abs(x));
        y = choose(negative, e, -e) / (e + 2);
    } else if (ACTIVATION == 9) {
        y = max(x, 0) + log_one_plus(exp(-abs(x)));
    } else if (ACTIVATION == 10) {
        y = beta * choose(negative, alpha * exp_minus_one(min(x, 0)), x);
    } else if (ACTIVATION == 11) {
        vec4 tail = 0.5 * erf_tail(abs(x) * sqrt(0.5));
        y = x * choose(negative, tail, 1 - tail);
    } else if (ACTIVATION == 12) {
        y = x * logistic(1.5957691216 * x * (1 + 0.044715 * x * x));
    } else if (ACTIVATION == 13) {
        vec4 s = x * x;
        vec4 series = 1.1283791671 * x * (1 - s * (1 / 3.0 - s * (1 / 10.0 - s / 42)));
        vec4 far = 1 - erf_tail(abs(x));
        y = choose(lessThan(s, vec4(0.0625)), series, choose(negative, -far, far));
    } else if (ACTIVATION == 14) {
        y = x / (1 + abs(x));
    } else if (ACTIVATION == 15) {
        y = sqrt(x);
    } else if (ACTIVATION == 16) {
        y = inversesqrt(x);
    } else if (ACTIVATION == 17) {
        y = x * x;
    } else if (ACTIVATION == 18) {
        y = 1 / x;
    } else if (ACTIVATION == 19) {
        y = exp(x);
    } else if (ACTIVATION == 20) {
        y = log(x);
    } else if (ACTIVATION == 21) {
        y = -x;
    } else if (ACTIVATION == 22) {
        y = abs(x);
    } else if (ACTIVATION == 23) {
        y = sign(x);
    } else if (ACTIVATION == 24) {
        y = floor(x);
    } else if (ACTIVATION == 25) {
        y = ceil(x);
    } else if (ACTIVATION == 26) {
        y = roundEven(x);
    } else if (ACTIVATION == 27) {
        y = trunc(x);
    } else if (ACTIVATION == 28) {
        y = sin(x);
    } else {
        y = cos(x);
    }
    return y;
}

vec4 activate(vec4 x, vec4 args) {
    return activate(x, args.xxxx, args);
}
