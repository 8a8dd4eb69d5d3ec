// The loop over time of an RNN, a GRU or an LSTM. One workgroup follows one sequence in one
// direction, so a barrier is all that parts a step from the next. Where a layer is too wide for
// that, the workgroups along y share its units, and each dispatch is one step. Workgroups count
// their steps in `clocks`, so one dispatch can be repeated as it is.
// Everything is row-major, and a vec4 holds four hidden units, a quad:
//   inputs   [direction][step][sequence][gate][quad]   what the input and the biases add to a gate
//   weights  [direction][unit read][gate][quad]
//            or with BYTES, [direction][quad read, then scale, zero and offset][gate][quad], where
//            a word has a byte for each unit of its quad: (byte - zero) * scale + offset
//   vectors  [direction][3][quad]   an LSTM's peepholes, or first the bias that a GRU resets
//   initial  [direction][state][sequence][quad]   the hidden state, then an LSTM's cell state
//   result   [direction][step, then state][sequence][quad]
#version 450
#include "storage.glsl"
#include "float_functions.glsl"

const int RNN = 0, GRU = 1, LSTM = 2;
layout(constant_id = 0) const int KIND = 2;
layout(constant_id = 1) const int GATE_FUNCTION = 0;
layout(constant_id = 2) const int CANDIDATE_FUNCTION = 1;
layout(constant_id = 3) const int OUTPUT_FUNCTION = 1;
layout(constant_id = 4) const bool RESETS_FIRST = false;
layout(constant_id = 5) const bool COUPLES_GATES = false;
layout(constant_id = 6) const uint THREADS = 256;
layout(local_size_x_id = 6) in;

layout(binding = 0) writeonly buffer Result { stored4 result[]; };
layout(binding = 1) readonly buffer Inputs { stored4 inputs[]; };
#ifdef BYTES
layout(binding = 2) readonly buffer Weights { uvec4 weights[]; };
#else
layout(binding = 2) readonly buffer Weights { stored4 weights[]; };
#endif
layout(binding = 3) readonly buffer Vectors { stored4 vectors[]; };
layout(binding = 4) readonly buffer Initial { stored4 initial[]; };
// For each direction and sequence, the first of its steps that counts and the one after the last.
layout(binding = 5) readonly buffer Spans { ivec2 spans[]; };
// For each direction and sequence, rows of quads: the states, and then [slice][gate] of partial sums.
layout(binding = 6) buffer Work { vec4 work[]; };
// For each workgroup, the steps that it has taken.
layout(binding = 7) buffer Clocks { uint clocks[]; };

layout(push_constant) uniform Sizes {
    vec4 alphas;  // of the three functions
    vec4 betas;
    float limit;  // of a gate's sum
    uint quads;
    uint share;  // the quads of a workgroup
    uint gates;
    uint slices;  // invocations that share one sum
    uint steps;
    uint sequences;
    uint count;  // the steps of this dispatch
    uint starts;  // whether it first loads the initial states
    int earlier;  // steps that the spans count before step 0
} p;

// The rows of `work`. The first two hold the hidden state in turn, since other workgroups may still
// read the old one. A GRU keeps that state after the reset gate where an LSTM has its cell.
const uint CELL = 2, RESET_HIDDEN = 2, SUMS = 3;

uint hidden_before(uint time) {
    return time % 2;
}

uint state_before(uint time, uint state) {
    return state == 0 ? hidden_before(time) : CELL;
}

uint direction() {
    return gl_WorkGroupID.x / p.sequences;
}

uint in_work(uint row, uint quad) {
    return (gl_WorkGroupID.x * (SUMS + p.slices * p.gates) + row) * p.quads + quad;
}

// This sequence's place in a tensor of [direction][rows][sequence].
uint in_rows(uint row, uint rows) {
    return (direction() * rows + row) * p.sequences + gl_WorkGroupID.x % p.sequences;
}

void synchronize() {
    memoryBarrierBuffer();
    barrier();
}

// In the order of ACTIVATIONS in ops/recurrent.py.
vec4 activate(int function, uint role, vec4 x) {
    vec4 alpha = vec4(p.alphas[role]);
    vec4 beta = vec4(p.betas[role]);
    switch (function) {
        case 0: return sigmoid(x);
        case 1: return hyperbolic_tangent(x);
        case 2: return relu(x);
        case 3: return alpha * x + beta;
        case 4: return choose(lessThan(x, vec4(0)), alpha * x, x);
        case 5: return choose(lessThanEqual(x, alpha), vec4(0), x);
        case 6: return alpha * hyperbolic_tangent(beta * x);
        case 7: return hard_sigmoid(x, alpha, beta);
        case 8: return elu(x, alpha);
        case 9: return x / (1 + abs(x));
        default: return log_add_exp(x, vec4(0));
    }
}

vec4 gate_of(vec4 sum) {
    return activate(GATE_FUNCTION, 0, clip(sum, vec4(-p.limit), vec4(p.limit)));
}

vec4 candidate_of(vec4 sum) {
    return activate(CANDIDATE_FUNCTION, 1, clip(sum, vec4(-p.limit), vec4(p.limit)));
}

#ifdef BYTES
// Under the bits of 2^23, a byte is that float plus its value. A conversion is four times as slow.
vec4 centered(uint word, vec4 zero) {
    return uintBitsToFloat(uvec4(word) >> uvec4(0, 8, 16, 24) & 0xFFu | 0x4B000000u) - zero;
}

// One slice of a row of `work` times a column of the weights.
vec4 partial_sum(uint row, uint slice, uint column) {
    uint width = p.gates * p.quads;
    uint top = direction() * (p.quads + 3) * width + column;
    vec4 zero = uintBitsToFloat(weights[top + (p.quads + 1) * width]);  // with 2^23 added
    vec4 sum = vec4(0), states = vec4(0);
    for (uint quad = slice; quad < p.quads; quad += p.slices) {
        vec4 state = work[in_work(row, quad)];
        states += state;
        uvec4 words = weights[top + quad * width];
        sum += state.x * centered(words.x, zero) + state.y * centered(words.y, zero)
            + state.z * centered(words.z, zero) + state.w * centered(words.w, zero);
    }
    vec4 offset = uintBitsToFloat(weights[top + (p.quads + 2) * width]);
    return sum * uintBitsToFloat(weights[top + p.quads * width]) + dot(states, vec4(1)) * offset;
}
#else
vec4 partial_sum(uint row, uint slice, uint column) {
    uint width = p.gates * p.quads;
    vec4 sum = vec4(0);
    for (uint quad = slice; quad < p.quads; quad += p.slices) {
        vec4 state = work[in_work(row, quad)];
        uint at = 4 * (direction() * p.quads + quad) * width + column;
        sum += state.x * vec4(weights[at]) + state.y * vec4(weights[at + width])
            + state.z * vec4(weights[at + 2 * width]) + state.w * vec4(weights[at + 3 * width]);
    }
    return sum;
}
#endif

// The partial sums of a row of `work` times the weights of some gates.
void multiply(uint row, uint first_gate, uint gates) {
    uint columns = gates * p.share;
    for (uint task = gl_LocalInvocationID.x; task < columns * p.slices; task += THREADS) {
        uint slice = task / columns;
        uint own_quad = gl_WorkGroupID.y * p.share + task % p.share;
        if (own_quad >= p.quads) continue;
        uint column = (first_gate + task % columns / p.share) * p.quads + own_quad;
        work[in_work(SUMS + slice * p.gates, column)] = partial_sum(row, slice, column);
    }
    synchronize();
}

vec4 from_hidden(uint gate, uint quad) {
    vec4 sum = vec4(0);
    for (uint slice = 0; slice < p.slices; slice++) {
        sum += work[in_work(SUMS + slice * p.gates + gate, quad)];
    }
    return sum;
}

vec4 from_input(uint time, uint gate, uint quad) {
    return vec4(inputs[(in_rows(time, p.steps) * p.gates + gate) * p.quads + quad]);
}

vec4 from_both(uint time, uint gate, uint quad) {
    return from_input(time, gate, quad) + from_hidden(gate, quad);
}

vec4 vector(uint row, uint quad) {
    return vec4(vectors[(direction() * 3 + row) * p.quads + quad]);
}

// The gates are update, reset and candidate.
vec4 next_of_gru(uint time, uint quad) {
    vec4 update = gate_of(from_both(time, 0, quad));
    vec4 recalled = from_hidden(2, quad) + vector(0, quad);
    if (!RESETS_FIRST) recalled *= gate_of(from_both(time, 1, quad));
    vec4 candidate = candidate_of(from_input(time, 2, quad) + recalled);
    return (1 - update) * candidate + update * work[in_work(hidden_before(time), quad)];
}

// The gates are input, output, forget and candidate.
vec4 next_of_lstm(uint time, uint quad) {
    vec4 cell = work[in_work(CELL, quad)];
    vec4 admit = gate_of(from_both(time, 0, quad) + vector(0, quad) * cell);
    vec4 keep = 1 - admit;
    if (!COUPLES_GATES) keep = gate_of(from_both(time, 2, quad) + vector(2, quad) * cell);
    cell = keep * cell + admit * candidate_of(from_both(time, 3, quad));
    work[in_work(CELL, quad)] = cell;
    vec4 show = gate_of(from_both(time, 1, quad) + vector(1, quad) * cell);
    return show * activate(OUTPUT_FUNCTION, 2, cell);
}

vec4 next_hidden(uint time, uint quad) {
    if (KIND == LSTM) return next_of_lstm(time, quad);
    if (KIND == GRU) return next_of_gru(time, quad);
    return candidate_of(from_both(time, 0, quad));
}

void main() {
    uint own = gl_WorkGroupID.y * p.share + gl_LocalInvocationID.x;
    uint own_end = min((gl_WorkGroupID.y + 1) * p.share, p.quads);
    uint states = KIND == LSTM ? 2 : 1;
    uint rows = p.steps + states;
    ivec2 span = spans[gl_WorkGroupID.x] - p.earlier;
    uint clock = gl_WorkGroupID.x * ((p.quads + p.share - 1) / p.share) + gl_WorkGroupID.y;
    uint begin = p.starts != 0 ? 0 : min(clocks[clock], p.steps - p.count);
    uint end = begin + p.count;

    for (uint state = 0; state < states && p.starts != 0; state++) {
        for (uint quad = own; quad < own_end; quad += THREADS) {
            uint at = in_rows(state, states) * p.quads + quad;
            work[in_work(state_before(0, state), quad)] = vec4(initial[at]);
        }
    }
    synchronize();
    if (gl_LocalInvocationID.x == 0) clocks[clock] = end;

    for (uint taken = 0; taken < p.count; taken++) {
        uint time = begin + taken;
        uint old = hidden_before(time);
        if (RESETS_FIRST) {
            multiply(old, 0, 2);
            for (uint quad = own; quad < own_end; quad += THREADS) {
                vec4 reset = gate_of(from_both(time, 1, quad));
                work[in_work(RESET_HIDDEN, quad)] = reset * work[in_work(old, quad)];
            }
            synchronize();
            multiply(RESET_HIDDEN, 2, 1);
        } else {
            multiply(old, 0, p.gates);
        }
        bool counts = span.x <= int(time) && int(time) < span.y;
        for (uint quad = own; quad < own_end; quad += THREADS) {
            vec4 hidden = counts ? next_hidden(time, quad) : work[in_work(old, quad)];
            work[in_work(hidden_before(time + 1), quad)] = hidden;
            result[in_rows(time, rows) * p.quads + quad] = stored4(counts ? hidden : vec4(0));
        }
        synchronize();
    }

    for (uint state = 0; state < states && end == p.steps; state++) {
        for (uint quad = own; quad < own_end; quad += THREADS) {
            uint at = in_rows(p.steps + state, rows) * p.quads + quad;
            result[at] = stored4(work[in_work(state_before(p.steps, state), quad)]);
        }
    }
}
