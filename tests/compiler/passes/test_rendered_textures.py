"""Depth and multisampled textures, which only a render pass fills, bound from the interface."""

import json

import numpy as np
import pytest

import wgconv
from tools.pipelines import build_on_dawn, make_pipeline

SOURCE = """#version 460
layout(local_size_x = 1) in;
layout(binding = 0) buffer Results { float seen[]; };
layout(binding = 1) uniform sampler2DShadow plane;
layout(binding = 2) uniform sampler2DArrayShadow layers;
layout(binding = 3) uniform samplerCubeShadow cube;
layout(binding = 4) uniform samplerCubeArrayShadow cubes;
layout(binding = 5) uniform sampler2DMS samples;
layout(binding = 6) uniform texture2D map;
layout(binding = 7) uniform samplerShadow less;
void main() {
    const ivec2 around[4] = {{0, 0}, {1, 0}, {0, 1}, {1, 1}};
    int n = 0;
    for (float depth = 0.25; depth < 1.0; depth += 0.5) {
        seen[n++] = texture(plane, vec3(0.9, 0.1, depth));
        seen[n++] = textureLodOffset(plane, vec3(0.1, 0.9, depth), 0.0, ivec2(1));
        seen[n++] = textureProj(plane, vec4(1.0, 1.0, depth * 4.0, 4.0));
        seen[n++] = texture(sampler2DShadow(map, less), vec3(0.5, 0.5, depth));
        seen[n++] = textureGather(plane, vec2(0.5), depth).y;
        seen[n++] = textureGatherOffsets(layers, vec3(0.5, 0.5, 5.0), depth, around).z;
        seen[n++] = texture(layers, vec4(0.5, 0.5, 5.0, depth));
        seen[n++] = texture(cube, vec4(0.0, 0.0, -1.0, depth));
        seen[n++] = texture(cubes, vec4(0.0, 0.0, -1.0, 0.0), depth);
    }
    seen[n++] = texelFetch(samples, ivec2(1), 3).g;
    seen[n++] = textureSamples(samples) + textureSize(samples).x * 10;
    seen[n++] = textureSize(layers, 0).z + textureSize(cubes, 0).z * 10;
}"""


def render(gpu):
    """Six layers of depth, of which the first and the last hold 0.5, and four green samples."""
    usage = "TEXTURE_BINDING|RENDER_ATTACHMENT"
    depths = gpu.create_texture(size=(2, 2, 6), format="depth32float", usage=usage)
    colours = gpu.create_texture(size=(2, 2, 1), format="rgba8unorm", usage=usage, sample_count=4)
    encoder = gpu.create_command_encoder()
    for layer in (0, 5):
        view = depths.create_view(dimension="2d", base_array_layer=layer, array_layer_count=1)
        clear = {"depth_clear_value": 0.5, "depth_load_op": "clear", "depth_store_op": "store"}
        attachment = {"view": view, **clear}
        encoder.begin_render_pass(color_attachments=[], depth_stencil_attachment=attachment).end()
    green = {"clear_value": (0, 1, 0, 1), "load_op": "clear", "store_op": "store"}
    encoder.begin_render_pass(color_attachments=[{"view": colours.create_view(), **green}]).end()
    gpu.queue.submit([encoder.finish()])
    return depths, colours


def test_depths_are_compared_and_samples_fetched(device):
    gpu, shader = device.wgpu, wgconv.translate(SOURCE)
    interface = json.loads(shader.interface.to_json())
    pipeline = make_pipeline(gpu, gpu.create_shader_module(code=shader.wgsl), interface)
    depths, colours = render(gpu)
    results = gpu.create_buffer(size=21 * 4, usage="STORAGE|COPY_SRC")

    def resource(binding):
        if binding["kind"] == "storage":
            return {"buffer": results}
        if binding["kind"] == "sampler":
            return gpu.create_sampler(compare="less")
        dimension = binding["dimension"]
        texture = colours if binding["multisampled"] else depths
        return texture.create_view(
            dimension=dimension, array_layer_count=1 if dimension == "2d" else 6
        )

    entries = [{"binding": b["binding"], "resource": resource(b)} for b in interface["bindings"]]
    group = gpu.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)
    encoder = gpu.create_command_encoder()
    compute = encoder.begin_compute_pass()
    compute.set_pipeline(pipeline)
    compute.set_bind_group(0, group)
    compute.dispatch_workgroups(1)
    compute.end()
    gpu.queue.submit([encoder.finish()])
    seen = np.frombuffer(gpu.queue.read_buffer(results), "f4")
    assert seen.tolist() == [1] * 9 + [0] * 9 + [1, 24, 16]


def test_they_build_on_dawn():
    pytest.importorskip("wgpudawn")
    shader = wgconv.translate(SOURCE, target="browser")
    build_on_dawn(shader.wgsl, shader.interface.to_json())


def test_a_shadow_sampler_is_refused_at_another_level():
    with pytest.raises(wgconv.TranslationError, match="other than at level 0"):
        wgconv.translate(SOURCE.replace("0.0, ivec2(1)", "1.0, ivec2(1)"))


def test_a_kernel_says_that_it_cannot_bind_them(device):
    kernel = wgconv.Kernel(wgconv.translate(SOURCE), device=device)
    image = wgconv.image(np.zeros((2, 2, 1), "f4"), device=device)
    with pytest.raises(ValueError, match="cannot bind a depth or a multisampled texture"):
        kernel(wgconv.zeros(21, device=device), *[image] * 7, groups=(1,))
