#version 450
layout(constant_id = 0) const uint DEPTH = 32u;
shared uint tile[DEPTH * 2u];
shared uint row[DEPTH];
layout(local_size_x_id = 1) in;
layout(binding = 0) buffer Data { uint data[]; };
void main() {
    tile[gl_LocalInvocationIndex] = data[0];
    barrier();
    data[1] = tile[5] + row[data[2]] + tile.length();
}
