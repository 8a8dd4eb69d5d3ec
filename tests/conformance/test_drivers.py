"""What some GPU's driver needs of the WGSL, checked where that GPU is absent."""

import re

import pytest

import wgconv

SHARED = """#version 450
layout(local_size_x = 4) in;
layout(binding = 0) buffer Data {{ int data[]; }};
struct Mark {{ bool on; int count; }};
shared {declaration};
void main() {{ {place} = data[0] > 0; barrier(); data[1] = int({place}); }}
"""


@pytest.mark.parametrize(
    ("declaration", "place"),
    [
        ("bool flags[4]", "flags[data[2]]"),
        ("bvec2 flags[4]", "flags[1].y"),
        ("Mark mark", "mark.on"),
    ],
)
def test_bools_in_shared_aggregates_are_words_since_nvidia_overlaps_them(declaration, place):
    wgsl = wgconv.translate(SHARED.format(declaration=declaration, place=place)).wgsl
    assert re.search(r"var<workgroup> \w+: array<u32, \d+>;", wgsl)
