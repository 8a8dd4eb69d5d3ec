@group(0) @binding(0) var<storage, read_write> data: array<vec4<f32>>;
const ROWS = 2i;

@compute @workgroup_size(8)
fn main(@builtin(global_invocation_id) gl_GlobalInvocationID: vec3<u32>) {
    var sums: array<vec4<f32>, 2>;
    let at = gl_GlobalInvocationID.x;
    // Said once.
    sums[0] = vec4<f32>(0.0);
    if at <= 100u {
        sums[0][0] += data[at].x;
    }
    sums[1] = vec4<f32>(0.0);
    if at + 4u <= 100u {
        sums[1][0] += data[at + 4u].x;
    }
    if at + 5u <= 100u {
        sums[1][1] += data[at + 5u].x;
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
