"""What OpenGL and OpenGL ES allow and Vulkan does not, and the files of Godot and mpv."""

import json

import numpy as np
import pytest

import wgconv

HEAD = "#version 430\nlayout(local_size_x = 4) in;\n"
DATA = HEAD + "layout(std430) buffer Data { float v[]; };\n"


def sources(source):
    bindings = wgconv.translate(source).interface.bindings
    return {each.source_names[0]: each.source for each in bindings}


def test_uniforms_outside_blocks_are_the_push_block(device):
    source = (
        DATA
        + """
        struct Light { vec3 colour; float power; };
        uniform bool flip;
        uniform float taps[3];
        void later();
        uniform mat2 turn, unused;
        void main() { v[0] = flip ? -taps[2] : taps[2]; v[1] = turn[1].x; later(); }
        uniform Light light;
        void later() { v[2] = light.colour.z * light.power; }"""
    )
    v = wgconv.zeros(3, device=device)
    push = {"flip": True, "taps": [1, 2, 3], "turn": [[4, 5], [6, 7]], "unused": [0] * 4}
    push["light"] = {"colour": [0, 0, 2], "power": 4}
    wgconv.Kernel(wgconv.translate(source), device=device)(v, push=push, groups=1)
    assert v.numpy().tolist() == [-3, 6, 8]


def test_the_interface_has_their_defaults_and_locations():
    source = (
        DATA
        + """layout(location = 3) uniform int count;
        uniform vec2 scale = vec2(2, 1.0 / 0.0); uniform float taps[] = float[](1, 2);
        void main() { v[count] = scale.x + taps[1]; }"""
    )
    push = json.loads(wgconv.translate(source).interface.to_json())["bindings"][-1]
    found = [(each["name"], each.get("location"), each.get("default")) for each in push["members"]]
    assert found == [("count", 3, None), ("scale", None, [2, "Infinity"]), ("taps", None, [1, 2])]


def test_resources_without_a_binding_follow_those_that_have_one():
    source = (
        HEAD
        + """buffer A { float a; }; uniform sampler2D photos[2];
        layout(binding = 2) buffer B { float b; }; layout(packed) uniform C { float c; };
        void main() { a = b + c; }"""
    )
    want = {"b": (0, 2), "a": (0, 3), "photos[0]": (0, 4), "photos[1]": (0, 4, 1), "c": (0, 5)}
    assert sources(source) == want


def test_each_kind_of_resource_has_its_own_numbers():
    source = (
        HEAD
        + """layout(binding = 0) uniform Gain { float gain; };
        layout(binding = 0) buffer Out { uint total; };
        layout(binding = 0) uniform usampler2D photo;
        layout(binding = 0, r32ui) uniform uimage2D counts;
        const ivec2 AT = ivec2(0);
        void main() { total = imageAtomicAdd(counts, AT, texelFetch(photo, AT, 0).x); }"""
    )
    bindings = wgconv.translate(source).interface.bindings
    assert [each.source_names[0] for each in bindings] == ["gain", "total", "photo", "counts"]
    assert len({each.binding for each in bindings}) == 4


def test_atomic_counters_are_a_buffer_of_their_own(device):
    source = """#version 310 es
        precision highp float;
        layout(local_size_x = 4) in;
        layout(std430, binding = 0) buffer Seen { uint seen[]; };
        layout(binding = 0, offset = 4) uniform atomic_uint up;
        layout(binding = 0) uniform atomic_uint down, others[2];
        void main() {
            uint i = atomicCounterIncrement(up);
            seen[atomicCounterDecrement(down)] = 1u;
            atomicCounterSubtract(others[0], 2u);
            atomicCounterMaxARB(others[1], i);
            memoryBarrierAtomicCounter();
            barrier();
            seen[0] = atomicCounter(up);
        }"""
    assert sources(source) == {"seen": (0, 0), "up": (1, 0)}
    seen = wgconv.zeros(6, "uint32", device)
    counters = wgconv.tensor(np.uint32([9, 10, 5, 20, 0]), device)
    wgconv.Kernel(wgconv.translate(source), device=device)(seen, counters, groups=1)
    assert counters.numpy().tolist() == [9, 14, 1, 12, 13]
    assert seen.numpy().tolist() == [14, 1, 1, 1, 1, 0]


def test_a_counter_that_is_passed_to_a_function_is_refused_by_name():
    source = (
        HEAD
        + """layout(binding = 0) uniform atomic_uint hits;
        void count(atomic_uint counter) { atomicCounterIncrement(counter); }
        void main() { count(hits); }"""
    )
    with pytest.raises(wgconv.TranslationError, match="atomic counters as parameters"):
        wgconv.translate(source)


GODOT = """#[versions]

// A comment.
coarse = "#define STEPS 4";
fine = "#define STEPS 16\\n#define GAIN 2";

#[compute]
#version 450
#VERSION_DEFINES
#ifndef GAIN
#define GAIN 1
#endif
layout(binding = 0) buffer B { int n; };
void main() { n = STEPS + GAIN; }"""


@pytest.mark.parametrize(("version", "total"), [(None, 5), ("coarse", 5), ("fine", 18)])
def test_a_version_of_godots_is_chosen_by_name(version, total):
    assert f"n = {total};" in wgconv.translate(GODOT, version=version).wgsl


def test_a_version_that_is_missing_or_malformed_is_named():
    with pytest.raises(ValueError, match="no version 'best'; it has coarse, fine"):
        wgconv.translate(GODOT, version="best")
    with pytest.raises(wgconv.TranslationError, match="4:1: expected a version"):
        wgconv.translate(GODOT.replace('4";', '4"'))


def test_the_line_for_a_version_may_stand_without_any():
    assert "fn main" in wgconv.translate("#version 450\n#VERSION_DEFINES\nvoid main() {}").wgsl


def test_an_mpv_hook_is_refused_by_name():
    hook = "// MIT\n//!HOOK MAIN\n//!BIND HOOKED\nvec4 hook() { return HOOKED_tex(HOOKED_pos); }"
    with pytest.raises(wgconv.TranslationError, match="2:1: this is an mpv hook"):
        wgconv.translate(hook)
