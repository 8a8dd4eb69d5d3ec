"""Far more jumps than lavapipe can nest still take the right way."""

import numpy as np
import pytest

import wgconv

HEAD = """#version 450
layout(local_size_x = 4) in;
layout(binding = 0) buffer Data { int data[]; };
#define out_ data[gl_GlobalInvocationID.x]
"""


def each(template, separator=""):
    return separator.join(template.replace("N", str(n)) for n in range(100))


BODIES = {
    "returns": "void main() { int x = out_; "
    + each("const int cN = N; int yN = x - cN; if (yN == 0) { out_ = 1000 + N; return; }")
    + "out_ = y0 - c99 - 402; }",
    "values": f"int f(int x) {{ {each('if (x == N) { out_ = 0; return 1000 + N; }')} return -1; }}"
    "void main() { out_ = f(out_); }",
    "continues": "void main() { int x = out_; for (int k = 0; k < data.length(); k++) {"
    + each("if (x == N) { out_ = 997 + N + k; continue; }", " else ")
    + "out_ = -1; } }",
    "breaks": "void main() { int x = out_; for (int k = 0; k < data.length(); k++) {"
    + each("if (x == N) { out_ = 1000 + N + k; break; }")
    + "out_ = -1; } }",
    "cases": f"void main() {{ switch (out_) {{ {each('case N: out_ = 1000 + N; return;')} }}"
    "out_ = -1; }",
}


@pytest.mark.parametrize("name", BODIES)
def test_each_of_a_hundred_jumps_is_reached(device, name):
    data = wgconv.tensor(np.int32([3, 90, 99, 500]), device)
    wgconv.Kernel(wgconv.translate(HEAD + BODIES[name]), device=device)(data, groups=(1, 1, 1))
    assert data.numpy().tolist() == [1003, 1090, 1099, -1]
