@group(0) @binding(0) var<storage, read_write> data: array<i32>;

@compute @workgroup_size(8)
fn main() {
    var i = 0i;
    for (var j = 9i; i < j; j--) {
        data[i] = j;
        i++;
    }
    var i_2 = 0i;
    var j = 9i;
    loop {
        if i_2 >= j {
            break;
        }
        if data[i_2] == 0 {
            continue;
        }
        data[j] = i_2;
        continuing {
            i_2++;
            j--;
        }
    }
    loop {
        data[0]--;
        continuing {
            break if data[0] <= 0;
        }
    }
}
