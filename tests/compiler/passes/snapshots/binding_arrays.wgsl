struct Part {
    count: i32,
    values: array<f32>,
}

@group(0) @binding(0) var<storage, read_write> parts_0: Part;
@group(0) @binding(2) var<storage, read_write> parts_1: Part;
@group(0) @binding(1) var photos_0: texture_2d<f32>;
@group(0) @binding(3) var photos_1: texture_2d<f32>;

@compute @workgroup_size(1)
fn main() {
    let i = parts_1.count;
    var chosen: vec4<f32>;
    switch i {
        case 0: {
            chosen = textureLoad(photos_0, vec2<i32>(0), 0);
        }
        default: {
            chosen = textureLoad(photos_1, vec2<i32>(0), 0);
        }
    }
    let value = chosen.x;
    switch i {
        case 0: {
            parts_0.values[0] = value;
        }
        default: {
            parts_1.values[0] = value;
        }
    }
}
