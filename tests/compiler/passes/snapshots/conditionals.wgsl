@group(0) @binding(0) var<storage, read_write> data: array<i32>;

@compute @workgroup_size(8)
fn main() {
    let a = data[0];
    var b = data[1];
    data[2] = select(b, a, a > b);
    var guarded: i32;
    if a < b {
        guarded = data[a];
    } else if a < 0 {
        guarded = data[b];
    } else {
        guarded = 0;
    }
    var chosen: i32;
    if a < 4 {
        chosen = data[a];
    } else {
        chosen = guarded;
    }
    data[3] = 1 + chosen;
    var holds = a > 0;
    if holds {
        let old = b;
        b++;
        holds = old > 0;
    }
    if holds {
        data[4] = b;
    }
}
