@group(0) @binding(0) var<storage, read_write> data: array<vec4<f32>>;
const ROWS = 2i;

@compute @workgroup_size(8)
fn main(@builtin(global_invocation_id) gl_GlobalInvocationID: vec3<u32>) {
    var sums: array<vec4<f32>, 2>;
    let at = gl_GlobalInvocationID.x;
    // Said once.
    sums[0] = vec4<f32>(0.0);
    for (var k = 0i; k <= 0; k++) {
        let offset = k;
        if at + u32(offset) > 100u {
            continue;
        }
        sums[0] += data[at + u32(offset)];
    }
    sums[1] = vec4<f32>(0.0);
    for (var k = 0i; k <= 1; k++) {
        let offset = 4 + k;
        if at + u32(offset) > 100u {
            continue;
        }
        sums[1] += data[at + u32(offset)];
    }
    switch 0i {
        default: {
            if sums[0].x < 0.0 {
                break;
            }
            data[0] = sums[0];
            if sums[1].x < 0.0 {
                break;
            }
            data[1] = sums[1];
        }
    }
    for (var k = 0u; k < at; k++) {
        data[k].x = 0.0;
    }
}
