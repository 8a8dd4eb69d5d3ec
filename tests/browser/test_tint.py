"""The browser target's WGSL builds in Dawn, and computes what the GLSL means."""

import numpy as np
import pytest

import wgconv
from tests.browser.barrier_programs import GROUPS, LANES, Program
from tools.pipelines import build_on_dawn, make_pipeline
from wgconv.compiler.frontends.glsl.limits import MAX_STATEMENT_NESTING

pytest.importorskip("wgpudawn")

HEAD = """#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 4) in;
layout(binding = 0) buffer Data { int data[]; };
layout(push_constant) uniform P { int n; } p;
shared int tile[4];
#define lane gl_LocalInvocationID.x
#define i gl_GlobalInvocationID.x
"""


def for_dawn(text, **options):
    shader = wgconv.translate(text, target="browser", **options)
    build_on_dawn(shader.wgsl, shader.interface.to_json())
    return shader


def run_as_written(device, shader, arrays, groups):
    """Run this very WGSL. A Kernel would translate the source again, for wgpu."""
    gpu, interface = device.wgpu, shader.interface.to_dict()
    pipeline = make_pipeline(gpu, gpu.create_shader_module(code=shader.wgsl), interface)
    usage = "STORAGE|UNIFORM|COPY_SRC"
    buffers = [gpu.create_buffer_with_data(data=array, usage=usage) for array in arrays]
    entries = [
        {"binding": binding["binding"], "resource": {"buffer": buffer}}
        for binding, buffer in zip(interface["bindings"], buffers, strict=True)
        if binding["used"]
    ]
    encoder = gpu.create_command_encoder()
    compute = encoder.begin_compute_pass()
    compute.set_pipeline(pipeline)
    layout = pipeline.get_bind_group_layout(0)
    compute.set_bind_group(0, gpu.create_bind_group(layout=layout, entries=entries))
    compute.dispatch_workgroups(groups)
    compute.end()
    gpu.queue.submit([encoder.finish()])
    return [gpu.queue.read_buffer(buffer) for buffer in buffers]


def run(device, body, data, n=0):
    arrays = np.int32(data), np.int32([n, 0, 0, 0])
    return (
        run_as_written(device, for_dawn(HEAD + body), arrays, len(data) // 4)[0].cast("i").tolist()
    )


@pytest.mark.parametrize(
    "seed", [*range(12), *(pytest.param(n, marks=pytest.mark.slow) for n in range(12, 300))]
)
def test_barriers_in_random_control_flow_keep_their_meaning(device, seed):
    program = Program(seed)
    start = np.arange(1, 1 + GROUPS * LANES, dtype=np.uint32)
    arrays = np.uint32(program.modes), start, np.uint32(program.counts)
    _, data, _ = run_as_written(device, for_dawn(program.text), arrays, GROUPS)
    assert data.cast("I").tolist() == program.expected(start)


def test_invocations_that_returned_write_nothing_while_the_rest_go_through_a_loop(device):
    body = """void main() {
        tile[lane] = 0;
        if (i >= p.n) return;
        int sum = data[i];
        for (uint step = 1u; step < 4u; step *= 2u) {
            tile[lane] = sum;
            barrier();
            if (lane >= step) sum += tile[lane - step];
            barrier();
        }
        data[i] = sum;
    }"""
    assert run(device, body, [1] * 12, n=6) == [1, 2, 3, 4, 1, 2] + [1] * 6


def test_a_loop_that_nobody_enters_is_not_run_for_the_sake_of_its_barrier(device):
    body = """void main() {
        if (data[0] == 0) for (int k = 0; k < 8; k += p.n) { barrier(); data[i] = -1; }
    }"""
    assert run(device, body, [5, 6, 7, 8], n=0) == [5, 6, 7, 8]


def test_nor_is_an_inner_loop_once_everyone_has_returned(device):
    body = """void main() {
        for (int round = 0; round < 2; round++) {
            if (data[i] > 0) return;
            for (int k = 0; k < 8; k += p.n) { barrier(); data[i] = -1; }
        }
    }"""
    assert run(device, body, [5, 6, 7, 8], n=0) == [5, 6, 7, 8]


def test_a_function_with_a_barrier_leaves_its_out_arguments_alone_for_the_idle(device):
    body = """
    void swap(inout int x) { tile[lane] = x; barrier(); x = tile[lane ^ 1u]; barrier(); }
    void main() {
        int x = data[i];
        if (data[i & ~3u] > 0) swap(x);
        barrier();
        data[i] = x;
    }"""
    assert run(device, body, [1, 2, 3, 4, 0, 6, 7, 8]) == [2, 1, 4, 3, 0, 6, 7, 8]


def test_barriers_that_tint_can_prove_uniform_are_left_as_they_are():
    body = """void main() {
        if (gl_WorkGroupID.x > p.n) return;
        for (int k = 0; k < p.n; k++) {
            if (lane < 2u) tile[lane] += k;
            barrier();
            if (k == 3) break;
        }
        if (i >= p.n) return;
        data[i] = tile[0];
    }"""
    assert for_dawn(HEAD + body).wgsl == wgconv.translate(HEAD + body).wgsl


def test_a_subgroup_operation_may_stand_in_divergent_code():
    assert (
        "subgroups"
        in for_dawn(
            HEAD + "void main() { if (i >= p.n) return; data[i] = subgroupAdd(data[i]); }"
        ).interface.features
    )


@pytest.mark.parametrize("form", ["r = {};", "return {};"])
def test_a_chain_of_200_else_if_takes_the_first_branch_that_holds(device, form):
    chain = " else ".join(f"if (x <= {n}) {form.format(1000 + n)}" for n in range(200))
    body = f"""int f(int x) {{ int r = 0; {chain} else {form.format(-1)} return r; }}
        void main() {{ data[i] = f(data[i]); }}"""
    inputs = [0, 45, 46, 47, 48, 130, 199, 200]
    assert run(device, body, inputs) == [1000 + x for x in inputs[:-1]] + [-1]


def test_chains_inside_chains_fit_too():
    inner = "data[i] = 0;"
    for level in range(4):
        links = [f"if (data[{level}] == {n}) data[i] = {n};" for n in range(60)]
        inner = " else ".join(links) + f" else {{ {inner} }}"
    for_dawn(HEAD + f"void main() {{ {inner} }}")


def test_many_returns_before_a_barrier_do_not_nest(device):
    steps = "".join(f"if (data[i] == {n}) return; data[i]--;" for n in range(70))
    body = f"void main() {{ if (lane < 3u) {{ {steps} }} barrier(); data[i] += 1000; }}"
    assert run(device, body, [0, 130, 7, 5]) == [0, 65, 937, 1005]


def test_statements_nested_up_to_the_limit_run(device):
    levels = MAX_STATEMENT_NESTING - 1
    body = "void main() {" + "if (data[i] < 100) { data[i]++;" * levels + "}" * levels + "}"
    assert run(device, body, [0, 1, 90, 100]) == [levels, levels + 1, 100, 100]


def test_a_sum_of_400_terms_builds():
    for_dawn(HEAD + f"void main() {{ data[0] = {' + '.join(f'data[{n}]' for n in range(400))}; }}")


def test_override_expressions_that_would_fail_in_a_dead_branch_build():
    body = """
    layout(constant_id = 0) const int d = 0;
    layout(constant_id = 1) const int far = 100;
    layout(constant_id = 2) const float huge = 1e30;
    void main() {
        if (p.n == 1) data[i] = 7 / d + data[i] % d + tile[far] + (1 << far) + int(float16_t(huge));
    }"""
    assert all(constant.overridable for constant in for_dawn(HEAD + body).interface.constants[:3])


def test_dawn_does_refuse_a_barrier_that_was_left_after_a_return():
    shader = wgconv.translate(HEAD + "void main() { if (i >= p.n) return; barrier(); }")
    with pytest.raises(Exception, match="uniform control flow"):
        build_on_dawn(shader.wgsl, shader.interface.to_json())
