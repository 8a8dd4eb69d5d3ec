"""What the caller gives, and what the interface says of it."""

import gc
import json
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import wgconv
from wgconv.compiler import variant

TILED = """#version 450
layout(constant_id = 0) const int TAPS = 3;
layout(constant_id = 1) const uint TILE = 8u;
layout(constant_id = 2) const float GAIN = 1.0;
layout(local_size_x_id = 7) in;
layout(binding = 0) readonly buffer Source { float source[]; };
layout(binding = 1) buffer Extra { float extra[]; };
layout(binding = 2) writeonly uniform image2D picture;
shared float tile[TILE * 2u];
void main() {
    float window[TAPS];
    window[0] = GAIN == 0.0 ? extra[0] : source[gl_GlobalInvocationID.x];
    tile[gl_LocalInvocationIndex] = window[0];
    imageStore(picture, ivec2(0), vec4(tile[0]));
}
"""


def constants(shader):
    return {each.name: (each.value, each.overridable) for each in shader.interface.constants}


def binding(shader, name):
    return next(each for each in shader.interface.bindings if each.name == name)


def test_constants_stay_overrides_where_wgsl_allows_it():
    shader = wgconv.translate(TILED)
    assert constants(shader) == {
        "TAPS": (3, False),
        "TILE": (8, True),
        "GAIN": (1.0, True),
        "local_size_x": (1, True),
    }
    assert shader.interface.workgroup_size == ("local_size_x", 1, 1)
    assert shader.interface.open_axes == (True, False, False)
    assert "override tile_length: u32 = TILE * 2u;" in shader.wgsl


def test_given_constants_are_folded_and_remove_what_they_rule_out():
    shader = wgconv.translate(TILED, constants={"TAPS": np.int64(5), 1: 4096, "GAIN": 2, 7: 512})
    assert "override" not in shader.wgsl
    assert "array<f32, 5>" in shader.wgsl
    assert not binding(shader, "extra").used
    assert shader.interface.workgroup_bytes == 32768
    assert shader.interface.limits == {
        "maxComputeWorkgroupStorageSize": 32768,
        "maxComputeInvocationsPerWorkgroup": 512,
        "maxComputeWorkgroupSizeX": 512,
    }


def test_specializing_equals_translating_with_the_same_choices():
    first = wgconv.translate(TILED, constants={"TAPS": 5, "GAIN": 3.0})
    choices = {"local_size": (4,), "formats": {"picture": "r16float"}}
    second = first.specialize(constants={0: 7}, **choices)
    direct = wgconv.translate(TILED, constants={"TAPS": 7, "GAIN": 3.0}, **choices)
    assert (second.wgsl, second.interface) == (direct.wgsl, direct.interface)
    assert constants(first)["TAPS"] == (5, False)


def test_a_local_size_sets_the_constant_that_shares_its_id():
    source = """#version 450
        layout(constant_id = 0) const uint BLOCK = 32u;
        layout(local_size_x_id = 0) in;
        void main() {}"""
    assert wgconv.translate(source).interface.workgroup_size == ("BLOCK", 1, 1)
    assert constants(wgconv.translate(source, local_size=(64, 1, 1))) == {"BLOCK": (64, False)}


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({"constants": {"TAPZ": 1}}, ValueError, "no specialization constant 'TAPZ'.*TAPS"),
        ({"constants": {"TAPS": 1.5}}, TypeError, "TAPS must be int, not 1.5"),
        ({"constants": {"TILE": -1}}, ValueError, "TILE must be uint, which cannot hold -1"),
        ({"constants": {"TAPS": 0}}, ValueError, "length 0"),
        ({"constants": [1]}, TypeError, "constants must be a dict"),
        ({"local_size": (8, 2)}, ValueError, "sets local_size_y to 1"),
        ({"local_size": (0,)}, ValueError, "positive"),
        ({"local_size": (65536,)}, ValueError, "65536 invocations"),
        ({"local_size": 8}, TypeError, "one to three integers"),
        ({"local_size": (8,), "constants": {7: 4}}, ValueError, "local_size has 8"),
        ({"formats": {"pictur": "r32float"}}, ValueError, "did you mean picture"),
        ({"formats": {"picture": "r32sint"}}, ValueError, "must be one of"),
        ({"target": "metal"}, ValueError, "target must be"),
    ],
)
def test_a_wrong_argument_is_named(options, kind, message):
    with pytest.raises(kind, match=message):
        wgconv.translate(TILED, **options)


@pytest.mark.parametrize(
    ("options", "format", "features"),
    [
        ({}, "rgba32float", ()),
        ({"precision": "fp16"}, "rgba16float", ()),
        (
            {"formats": {"picture": "r16float"}, "target": "browser"},
            "r16float",
            ("texture-formats-tier1",),
        ),
    ],
)
def test_a_formatless_image_follows_the_options(options, format, features):
    shader = wgconv.translate(TILED, **options)
    assert (binding(shader, "picture").format, shader.interface.features) == (format, features)


def test_only_the_runtime_variant_carries_partitioning():
    shader = wgconv.translate(TILED)
    private = variant(shader, partitioned=True, fold_defaults=True, writable=[(0, 0)])
    assert shader.interface._grid is None
    assert private.interface._grid.binding == 3
    assert binding(private, "source").access == "read_write"
    assert "override" not in private.wgsl


def test_the_json_places_every_member_and_split_binding():
    source = """#version 450
        layout(local_size_x = 4) in;
        struct Item { vec3 at; bool on; };
        layout(push_constant) uniform Push { float gain; } p;
        layout(set = 1, binding = 2) uniform sampler2D photo;
        layout(std140, binding = 0) buffer Scene { layout(row_major) mat2x3 turn; Item items[]; };
        void main() { items[0].at = texture(photo, vec2(p.gain)).rgb; }"""
    found = json.loads(wgconv.translate(source).interface.to_json())
    scene, photo, sampler, push = found["bindings"]
    assert (found["version"], found["entry_point"]) == (1, "main")
    assert scene["members"] == [
        {"name": "turn", "type": "mat2x3<f32>", "offset": 0, "matrix_stride": 16}
        | {"row_major": True, "shape": [2, 3], "strides": [4, 16]},
        {"name": "items", "type": "array<Item>", "offset": 48, "array_stride": 16}
        | {"shape": [None], "strides": [16]}
        | {
            "members": [
                {"name": "at", "type": "vec3<f32>", "offset": 0, "shape": [3], "strides": [4]},
                {"name": "on", "type": "bool", "offset": 12},
            ]
        },
    ]
    assert (scene["size"], scene["access"]) == (48, "read_write")
    assert photo["source"] == sampler["source"] == {"set": 1, "binding": 2}
    assert [(each["kind"], each["group"], each["binding"]) for each in (photo, sampler, push)] == [
        ("texture", 1, 2),
        ("sampler", 1, 3),
        ("push", 0, 1),
    ]


@pytest.mark.parametrize(
    ("body", "depends"),
    [
        ("data[gl_GlobalInvocationID.x] = 1u;", False),
        ("data[0] = gl_WorkGroupID.x;", True),
        ("data[0] = gl_WorkGroupSize.x;", True),
        ("data[0] = subgroupAdd(data[1]);", True),
        ("barrier();", True),
    ],
)
def test_the_interface_tells_whether_the_local_size_matters(body, depends):
    source = (
        f"#version 450\nlayout(binding = 0) buffer D {{ uint data[]; }}; void main() {{ {body} }}"
    )
    assert wgconv.translate(source).interface.depends_on_local_size is depends


def test_translating_from_several_threads_leaves_the_interpreter_as_it_was():
    limit = sys.getrecursionlimit()
    with ThreadPoolExecutor(4) as pool:
        texts = set(pool.map(lambda _: wgconv.translate(TILED).wgsl, range(16)))
    assert len(texts) == 1
    assert sys.getrecursionlimit() == limit
    assert gc.isenabled()


def test_a_fence_that_wgsl_cannot_keep_gives_a_warning(recwarn):
    source = """#version 450
        layout(binding = 0) coherent buffer Sums { uint done; uint sums[]; };
        void main() { sums[0] = 1u; memoryBarrierBuffer(); WAIT atomicAdd(done, 1u); }"""
    assert "storageBarrier();" in wgconv.translate(source, defines={"WAIT": "barrier();"}).wgsl
    assert not recwarn
    with pytest.warns(RuntimeWarning, match=r":3:\d+: WGSL has no memoryBarrierBuffer"):
        wgconv.translate(source, defines={"WAIT": ""})


def test_the_runtime_variant_of_a_browser_shader_is_for_wgpu():
    source = "#version 450\nshared uint n; void main() { n = subgroupAdd(n); }"
    shader = wgconv.translate(source, target="browser")
    assert "enable subgroups;" in shader.specialize(local_size=(4,)).wgsl
    assert "enable" not in variant(shader, fold_defaults=True).wgsl


def test_only_the_runtime_variant_unrolls_loops_that_do_not_ask():
    source = """#version 450
        layout(binding = 0) buffer Data { float data[]; };
        float kept[3];
        void main() { ATTRIBUTE for (int i = 0; i < 3; i++) kept[i] = data[i]; }"""
    for attribute, stays in (("", False), ("[[dont_unroll]]", True)):
        shader = wgconv.translate(source, defines={"ATTRIBUTE": attribute})
        assert shader.interface.has_loops
        assert variant(shader, fold_defaults=True).interface.has_loops is stays


def test_shared_booleans_are_held_as_words():
    source = "#version 450\nshared bvec4 flags[2]; void main() { flags[1].y = flags[0].x; }"
    assert "var<workgroup> flags: array<u32, 8>;" in wgconv.translate(source).wgsl
