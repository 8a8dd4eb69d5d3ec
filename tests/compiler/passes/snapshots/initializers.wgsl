@group(0) @binding(0) var<storage, read_write> data: array<f32>;
var<private> corners: array<vec2<f32>, 2>;

@compute @workgroup_size(8)
fn main() {
    corners = array<vec2<f32>, 2>(vec2<f32>(0.0), vec2<f32>(1.0));
    let at = i32(data[0]);
    var turn: mat2x2<f32>;
    turn = mat2x2<f32>(vec2<f32>(1.0, 0.0), vec2<f32>(0.0, 1.0));
    let fixed_turn = mat2x2<f32>(vec2<f32>(2.0, 0.0), vec2<f32>(0.0, 2.0));
    var plain = vec2<f32>(3.0);
    data[1] = turn[at].x + corners[at].y;
    turn[0].x = -1.0;
    corners[1].y = 7.0;
    plain.x = 4.0;
    var m: mat2x2<f32>;
    for (m = mat2x2<f32>(vec2<f32>(0.0), vec2<f32>(0.0)); m[0].x < 2.0; m[0].x += 1.0) {
        data[2] += (turn * fixed_turn * plain).x;
    }
}
