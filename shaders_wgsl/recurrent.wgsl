// Generated from shaders_glsl/recurrent.comp by `make regenerate`.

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

// The functions of floats that ops/elementwise/functions.py refers to, on four lanes at once.
// No exponential here can overflow unless the true result does, and NaN is passed on.

fn choose(condition: vec4<bool>, yes: vec4<f32>, no: vec4<f32>) -> vec4<f32> {
    return select(no, yes, condition);
}

fn clip(x: vec4<f32>, low: vec4<f32>, high: vec4<f32>) -> vec4<f32> {
    return choose(is_nan_vec4_f32(x), x, min(max(x, low), high));
}

// exp(x) - 1 for x <= 0, without the cancellation near zero.
fn exp_minus_one(x: vec4<f32>) -> vec4<f32> {
    let series = x * (1.0 + x * (1.0f / 2.0 + x * (1.0f / 6.0 + x * (1.0f / 24.0 + x / 120.0))));
    return choose(x > vec4<f32>(-0.125), series, exp(x) - 1.0);
}

// log(1 + x) for x >= 0, without the rounding of 1 + x near zero.
fn log_one_plus(x: vec4<f32>) -> vec4<f32> {
    let series = x * (1.0 - x * (1.0f / 2.0 - x * (1.0f / 3.0 - x * (1.0f / 4.0 - x / 5.0))));
    return choose(abs(x) < vec4<f32>(0.0625), series, log(1.0 + x));
}

fn log_add_exp(a: vec4<f32>, b: vec4<f32>) -> vec4<f32> {
    let gap = choose(a == b, vec4<f32>(0.0), abs(a - b)); // Equal infinities have no difference.
    return max(a, b) + log_one_plus(exp(-gap));
}

fn hyperbolic_tangent(x: vec4<f32>) -> vec4<f32> {
    let e = exp_minus_one(-2.0 * abs(x));
    return choose(x < vec4<f32>(0.0), e, -e) / (e + 2.0);
}

// A driver would take a comparison with zero for max(). The bits of negative numbers, but for
// those of NaN, lie below those of minus infinity as signed integers.
fn relu(x: vec4<f32>) -> vec4<f32> {
    return choose(bitcast<vec4<i32>>(x) <= vec4<i32>(-8388608), vec4<f32>(0.0), x);
}

fn elu(x: vec4<f32>, alpha: vec4<f32>) -> vec4<f32> {
    return choose((x < vec4<f32>(0.0)), alpha * exp_minus_one(min(x, vec4<f32>(0.0))), x);
}

fn sigmoid(x: vec4<f32>) -> vec4<f32> {
    let e = exp(-abs(x));
    return choose((x < vec4<f32>(0.0)), e, vec4<f32>(1.0)) / (1.0 + e);
}

fn hard_sigmoid(x: vec4<f32>, alpha: vec4<f32>, beta: vec4<f32>) -> vec4<f32> {
    return clip(alpha * x + beta, vec4<f32>(0.0), vec4<f32>(1.0));
}

const RNN = 0i;
const GRU = 1i;
const LSTM = 2i;
@id(0) override KIND: i32 = 2;
@id(1) override GATE_FUNCTION: i32 = 0;
@id(2) override CANDIDATE_FUNCTION: i32 = 1;
@id(3) override OUTPUT_FUNCTION: i32 = 1;
@id(4) override RESETS_FIRST: bool = false;
@id(5) override COUPLES_GATES: bool = false;
@id(6) override THREADS: u32 = 256u;

@group(0) @binding(0) var<storage, read_write> result: array<vec4<f32>>;
@group(0) @binding(1) var<storage, read> inputs: array<vec4<f32>>;
@group(0) @binding(2) var<storage, read> weights: array<vec4<f32>>;
@group(0) @binding(3) var<storage, read> vectors: array<vec4<f32>>;
@group(0) @binding(4) var<storage, read> initial: array<vec4<f32>>;
// For each direction and sequence, the first of its steps that counts and the one after the last.
@group(0) @binding(5) var<storage, read> spans: array<vec2<i32>>;
// For each direction and sequence, rows of quads: the states, and then [slice][gate] of partial sums.
@group(0) @binding(6) var<storage, read_write> work: array<vec4<f32>>;
// For each workgroup, the steps that it has taken.
@group(0) @binding(7) var<storage, read_write> clocks: array<u32>;

struct Sizes {
    alphas: vec4<f32>, // of the three functions
    betas: vec4<f32>,
    limit: f32, // of a gate's sum
    quads: u32,
    share: u32, // the quads of a workgroup
    gates: u32,
    slices: u32, // invocations that share one sum
    steps: u32,
    sequences: u32,
    count: u32, // the steps of this dispatch
    starts: u32, // whether it first loads the initial states
    earlier: i32, // steps that the spans count before step 0
}

@group(0) @binding(8) var<uniform> p: Sizes;

// The rows of `work`. The first two hold the hidden state in turn, since other workgroups may still
// read the old one. A GRU keeps that state after the reset gate where an LSTM has its cell.
const CELL = 2u;
const RESET_HIDDEN = 2u;
const SUMS = 3u;

fn hidden_before(time: u32) -> u32 {
    return time % 2u;
}

fn state_before(time: u32, state: u32) -> u32 {
    if state == 0u {
        return hidden_before(time);
    } else {
        return CELL;
    }
}

fn direction(gl_WorkGroupID: vec3<u32>) -> u32 {
    return gl_WorkGroupID.x / p.sequences;
}

fn in_work(row: u32, quad: u32, gl_WorkGroupID: vec3<u32>) -> u32 {
    return (gl_WorkGroupID.x * (SUMS + p.slices * p.gates) + row) * p.quads + quad;
}

// This sequence's place in a tensor of [direction][rows][sequence].
fn in_rows(row: u32, rows: u32, gl_WorkGroupID: vec3<u32>) -> u32 {
    return (direction(gl_WorkGroupID) * rows + row) * p.sequences + gl_WorkGroupID.x % p.sequences;
}

fn synchronize() {
    storageBarrier();
    workgroupBarrier();
}

// In the order of ACTIVATIONS in ops/recurrent.py.
fn activate(function: i32, role: u32, x: vec4<f32>) -> vec4<f32> {
    let alpha = vec4<f32>(p.alphas[role]);
    let beta = vec4<f32>(p.betas[role]);
    switch function {
        case 0: {
            return sigmoid(x);
        }
        case 1: {
            return hyperbolic_tangent(x);
        }
        case 2: {
            return relu(x);
        }
        case 3: {
            return alpha * x + beta;
        }
        case 4: {
            return choose(x < vec4<f32>(0.0), alpha * x, x);
        }
        case 5: {
            return choose(x <= alpha, vec4<f32>(0.0), x);
        }
        case 6: {
            return alpha * hyperbolic_tangent(beta * x);
        }
        case 7: {
            return hard_sigmoid(x, alpha, beta);
        }
        case 8: {
            return elu(x, alpha);
        }
        case 9: {
            return x / (1.0 + abs(x));
        }
        default: {
            return log_add_exp(x, vec4<f32>(0.0));
        }
    }
}

fn gate_of(sum: vec4<f32>) -> vec4<f32> {
    return activate(GATE_FUNCTION, 0u, clip(sum, vec4<f32>(-p.limit), vec4<f32>(p.limit)));
}

fn candidate_of(sum: vec4<f32>) -> vec4<f32> {
    return activate(CANDIDATE_FUNCTION, 1u, clip(sum, vec4<f32>(-p.limit), vec4<f32>(p.limit)));
}

fn partial_sum(row: u32, slice: u32, column: u32, gl_WorkGroupID: vec3<u32>) -> vec4<f32> {
    let width = p.gates * p.quads;
    var sum = vec4<f32>(0.0);
    for (var quad = slice; quad < p.quads; quad += p.slices) {
        let state = work[in_work(row, quad, gl_WorkGroupID)];
        let at = 4u * (direction(gl_WorkGroupID) * p.quads + quad) * width + column;
        sum += state.x * weights[at] + state.y * weights[at + width] + state.z * weights[at + 2u * width] + state.w * weights[at + 3u * width];
    }
    return sum;
}

// The partial sums of a row of `work` times the weights of some gates.
fn multiply(
    row: u32,
    first_gate: u32,
    gates: u32,
    gl_LocalInvocationID: vec3<u32>,
    gl_WorkGroupID: vec3<u32>,
) {
    let columns = gates * p.share;
    for (var task = gl_LocalInvocationID.x; task < columns * p.slices; task += THREADS) {
        let slice = task / columns;
        let own_quad = gl_WorkGroupID.y * p.share + task % p.share;
        if own_quad >= p.quads {
            continue;
        }
        let column = (first_gate + task % columns / p.share) * p.quads + own_quad;
        work[in_work(SUMS + slice * p.gates, column, gl_WorkGroupID)] = partial_sum(row, slice, column, gl_WorkGroupID);
    }
    synchronize();
}

fn from_hidden(gate: u32, quad: u32, gl_WorkGroupID: vec3<u32>) -> vec4<f32> {
    var sum = vec4<f32>(0.0);
    for (var slice = 0u; slice < p.slices; slice++) {
        sum += work[in_work(SUMS + slice * p.gates + gate, quad, gl_WorkGroupID)];
    }
    return sum;
}

fn from_input(time: u32, gate: u32, quad: u32, gl_WorkGroupID: vec3<u32>) -> vec4<f32> {
    return inputs[(in_rows(time, p.steps, gl_WorkGroupID) * p.gates + gate) * p.quads + quad];
}

fn from_both(time: u32, gate: u32, quad: u32, gl_WorkGroupID: vec3<u32>) -> vec4<f32> {
    return from_input(time, gate, quad, gl_WorkGroupID) + from_hidden(gate, quad, gl_WorkGroupID);
}

fn vector(row: u32, quad: u32, gl_WorkGroupID: vec3<u32>) -> vec4<f32> {
    return vectors[(direction(gl_WorkGroupID) * 3u + row) * p.quads + quad];
}

// The gates are update, reset and candidate.
fn next_of_gru(time: u32, quad: u32, gl_WorkGroupID: vec3<u32>) -> vec4<f32> {
    let update = gate_of(from_both(time, 0u, quad, gl_WorkGroupID));
    var recalled = from_hidden(2u, quad, gl_WorkGroupID) + vector(0u, quad, gl_WorkGroupID);
    if !RESETS_FIRST {
        recalled *= gate_of(from_both(time, 1u, quad, gl_WorkGroupID));
    }
    let candidate = candidate_of(from_input(time, 2u, quad, gl_WorkGroupID) + recalled);
    return (1.0 - update) * candidate + update * work[in_work(hidden_before(time), quad, gl_WorkGroupID)];
}

// The gates are input, output, forget and candidate.
fn next_of_lstm(time: u32, quad: u32, gl_WorkGroupID: vec3<u32>) -> vec4<f32> {
    var cell = work[in_work(CELL, quad, gl_WorkGroupID)];
    let admit = gate_of(from_both(time, 0u, quad, gl_WorkGroupID) + vector(0u, quad, gl_WorkGroupID) * cell);
    var keep = 1.0 - admit;
    if !COUPLES_GATES {
        keep = gate_of(from_both(time, 2u, quad, gl_WorkGroupID) + vector(2u, quad, gl_WorkGroupID) * cell);
    }
    cell = keep * cell + admit * candidate_of(from_both(time, 3u, quad, gl_WorkGroupID));
    work[in_work(CELL, quad, gl_WorkGroupID)] = cell;
    let show = gate_of(from_both(time, 1u, quad, gl_WorkGroupID) + vector(1u, quad, gl_WorkGroupID) * cell);
    return show * activate(OUTPUT_FUNCTION, 2u, cell);
}

fn next_hidden(time: u32, quad: u32, gl_WorkGroupID: vec3<u32>) -> vec4<f32> {
    if KIND == LSTM {
        return next_of_lstm(time, quad, gl_WorkGroupID);
    }
    if KIND == GRU {
        return next_of_gru(time, quad, gl_WorkGroupID);
    }
    return candidate_of(from_both(time, 0u, quad, gl_WorkGroupID));
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(local_invocation_id) gl_LocalInvocationID: vec3<u32>,
    @builtin(workgroup_id) gl_WorkGroupID: vec3<u32>,
) {
    let own = gl_WorkGroupID.y * p.share + gl_LocalInvocationID.x;
    let own_end = min((gl_WorkGroupID.y + 1u) * p.share, p.quads);
    let states = u32(select(1i, 2i, at_run_time_bool(KIND == LSTM)));
    let rows = p.steps + states;
    let span = spans[gl_WorkGroupID.x] - p.earlier;
    let clock = gl_WorkGroupID.x * ((p.quads + p.share - 1u) / p.share) + gl_WorkGroupID.y;
    var begin: u32;
    if p.starts != 0u {
        begin = 0u;
    } else {
        begin = min(clocks[clock], p.steps - p.count);
    }
    let end = begin + p.count;

    for (var state = 0u; state < states && p.starts != 0u; state++) {
        for (var quad = own; quad < own_end; quad += THREADS) {
            let at = in_rows(state, states, gl_WorkGroupID) * p.quads + quad;
            work[in_work(state_before(0u, state), quad, gl_WorkGroupID)] = initial[at];
        }
    }
    synchronize();
    if gl_LocalInvocationID.x == 0u {
        clocks[clock] = end;
    }

    for (var taken = 0u; taken < p.count; taken++) {
        let time = begin + taken;
        let old = hidden_before(time);
        if RESETS_FIRST {
            multiply(old, 0u, 2u, gl_LocalInvocationID, gl_WorkGroupID);
            for (var quad = own; quad < own_end; quad += THREADS) {
                let reset = gate_of(from_both(time, 1u, quad, gl_WorkGroupID));
                work[in_work(RESET_HIDDEN, quad, gl_WorkGroupID)] = reset * work[in_work(old, quad, gl_WorkGroupID)];
            }
            synchronize();
            multiply(RESET_HIDDEN, 2u, 1u, gl_LocalInvocationID, gl_WorkGroupID);
        } else {
            multiply(old, 0u, p.gates, gl_LocalInvocationID, gl_WorkGroupID);
        }
        let counts = span.x <= i32(time) && i32(time) < span.y;
        for (var quad = own; quad < own_end; quad += THREADS) {
            var hidden: vec4<f32>;
            if counts {
                hidden = next_hidden(time, quad, gl_WorkGroupID);
            } else {
                hidden = work[in_work(old, quad, gl_WorkGroupID)];
            }
            work[in_work(hidden_before(time + 1u), quad, gl_WorkGroupID)] = hidden;
            result[in_rows(time, rows, gl_WorkGroupID) * p.quads + quad] = select(vec4<f32>(0.0), hidden, counts);
        }
        synchronize();
    }

    for (var state = 0u; state < states && end == p.steps; state++) {
        for (var quad = own; quad < own_end; quad += THREADS) {
            let at = in_rows(p.steps + state, rows, gl_WorkGroupID) * p.quads + quad;
            result[at] = work[in_work(state_before(p.steps, state), quad, gl_WorkGroupID)];
        }
    }
}

fn is_nan_vec4_f32(x: vec4<f32>) -> vec4<bool> {
    return (bitcast<vec4<u32>>(x) & vec4<u32>(0x7fffffffu)) > vec4<u32>(0x7f800000u);
}

fn at_run_time_bool(value: bool) -> bool {
    return value;
}
