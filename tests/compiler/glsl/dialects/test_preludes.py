"""The dialects' macros mean what their frameworks mean, down to the bytes in memory."""

import numpy as np
import pytest

import wgconv

PRECISIONS = {"fp32": np.float32, "fp16-storage": np.float16, "fp16": np.float16}
each_precision = pytest.mark.parametrize("precision", PRECISIONS)


def run(device, text, *arguments, threads=1, **options):
    shader = wgconv.translate(f"#version 450\n{text}", local_size=(threads, 1, 1), **options)
    wgconv.Kernel(shader, device=device)(*arguments, groups=(1, 1, 1))


def buffers(**types):
    return "".join(
        f"layout(binding = {n}) buffer B{n} {{ {type} {name}[]; }};\n"
        for n, (name, type) in enumerate(types.items())
    )


@each_precision
@pytest.mark.parametrize("declares_struct", [False, True])
def test_ncnn_loads_stores_and_copies_at_every_width(device, precision, declares_struct):
    struct = "#if NCNN_fp16_storage\nstruct sfpvec8 { f16vec4 abcd; f16vec4 efgh; };\n#endif\n"
    text = (struct * declares_struct) + buffers(one="sfp", four="sfpvec4", eight="sfpvec8")
    text += """
        shared lfpvec4 staged;
        void main() {
            ivec4 low = ivec4(3, 2, 1, 0), high = low + 4;
            buffer_cp1to4(four, 0, one, high);
            buffer_cp1to8(eight, 0, one, low, high);
            buffer_cp8to4(four, ivec2(2, 1), eight, 0);
            buffer_cp4to8(eight, 1, four, ivec2(0, 2));
            afpvec8 doubled = buffer_ld8(eight, 1) * afp(2);
            buffer_st8(eight, 2, doubled);
            buffer_cp8to1(one, low + 8, high + 8, eight, 2);
            staged = buffer_sm4(four, 0);
            buffer_st4(four, 3, lfp2afpvec4(staged) + buffer_ld1(one, 1))
            buffer_cp4to1(one, low + 16, four, 3);
        }"""
    dtype = PRECISIONS[precision]
    one = wgconv.tensor(np.arange(20, dtype=dtype), device)
    four, eight = wgconv.zeros((4, 4), dtype, device), wgconv.zeros((3, 8), dtype, device)
    run(device, text, one, four, eight, precision=precision)
    low, high = [3, 2, 1, 0], [7, 6, 5, 4]
    assert four.numpy().tolist() == [high, high, low, [8, 7, 6, 5]]
    assert eight.numpy().tolist() == [low + high, high + low, [2 * n for n in high + low]]
    assert one.numpy()[8:].tolist() == [8, 10, 12, 14, 0, 2, 4, 6, 5, 6, 7, 8]


@pytest.mark.parametrize(("precision", "result"), [("fp16-storage", 1), ("fp16", 0)])
def test_ncnn_half_storage_alone_computes_in_single_precision(device, precision, result):
    text = (
        buffers(x="sfp")
        + """
        shared afp sum;
        void main() {
            sum = buffer_ld1(x, 0) + buffer_ld1(x, 1);
            barrier();
            buffer_st1(x, 0, sum - afp(4096));
        }"""
    )
    x = wgconv.tensor(np.float16([4096, 1]), device)
    run(device, text, x, precision=precision)
    assert x.numpy()[0] == result


@each_precision
def test_ncnn_keeps_eight_values_in_two_texels_side_by_side(device, precision):
    text = """
        layout(binding = 0) uniform unfp sampler3D source;
        layout(binding = 1, imfmtc4) writeonly uniform unfp image2D result;
        void main() {
            afpvec8 eight = image3d_ld8(source, ivec3(1, 0, 1));
            image2d_st8(result, ivec2(0, 1), eight + image3d_ld1(source, ivec3(1, 0, 0)));
        }"""
    texels = np.arange(32, dtype=PRECISIONS[precision]).reshape(2, 1, 4, 4)
    result = wgconv.image(np.zeros((2, 2, 4), texels.dtype), device=device)
    run(device, text, wgconv.image(texels, device=device), result, precision=precision)
    np.testing.assert_array_equal(result.numpy()[1], texels[1, 0, 2:] + 4)


@pytest.mark.parametrize("defines", [{}, {"NCNN_int8_storage": ""}])
def test_ncnn_neighbours_quantise_into_the_bytes_of_one_word(device, defines):
    text = buffers(x="sfp", bytes="sint8", fours="sint8vec4")
    text += """
        void main() {
            int i = int(gl_GlobalInvocationID.x);
            i8buffer_st1(bytes, i, float2int8(buffer_ld1(x, i)) + i8buffer_ld1(bytes, 8 + i));
            i8buffer_st4(fours, i, i8buffer_ld4(fours, i).wzyx - float2int8vec4(vec4(0.5)));
        }"""
    x = np.float32([0, 0.5, -0.5, 2.5, -2.5, 300, -300, 1.4])
    narrow = wgconv.tensor(np.int8([85] * 8 + [0, 0, 0, 0, 0, -1, 1, -100]), device)
    start = np.arange(-16, 16, dtype=np.int8).reshape(8, 4)
    fours = wgconv.tensor(start, device)
    run(device, text, wgconv.tensor(x, device), narrow, fours, threads=8, defines=defines)
    assert narrow.numpy()[:8].tolist() == [0, 1, -1, 3, -3, 126, -126, -99]
    np.testing.assert_array_equal(fours.numpy(), start[:, ::-1] - 1)


@pytest.mark.parametrize(
    ("switch", "dtype"),
    [("NONE", np.int32), ("NCNN_int16_packed", np.int16), ("NCNN_int16_storage", np.int16)],
)
def test_ncnn_16_bit_integers_take_the_room_that_the_switch_says(device, switch, dtype):
    text = buffers(one="sint16", four="sint16vec4")
    text += """
        void main() {
            i16buffer_st4(four, 1, ivec4(i16buffer_ld4(four, 0)) * i16buffer_ld1(one, 1));
            i16buffer_st2(one, 1, i16buffer_ld2(one, 0) * 100);
        }"""
    one = wgconv.tensor(np.array([7, -3, 9, 9], dtype), device)
    four = wgconv.tensor(np.array([1, -2, 300, -400, 0, 0, 0, 0], dtype), device)
    run(device, text, one, four, defines={switch: 1})
    assert one.numpy().tolist() == [7, 700, -300, 9]
    assert four.numpy()[4:].tolist() == [-3, 6, -900, 1200]


def test_ncnn_packed_bfloat16_is_the_upper_half_of_a_float(device):
    text = buffers(one="sfp", four="sfpvec4")
    text += """
        void main() {
            buffer_cp1to4(four, 0, one, ivec4(3, 2, 1, 0));
            buffer_st4(four, 1, buffer_ld4(four, 0) * buffer_ld1(one, 1));
            buffer_cp4to1(one, ivec4(0, 1, 2, 3), four, 1);
        }"""
    one = wgconv.tensor(np.float32([1, -2, 2**100, 0.75]).view(np.uint16)[1::2], device)
    run(device, text, one, wgconv.zeros(8, "uint16", device), defines={"NCNN_bf16_packed": 1})
    floats = (one.numpy().astype(np.uint32) << 16).view(np.float32)
    assert floats.tolist() == [-1.5, -(2**101), 4, -2]


def test_ncnn_shapes_come_from_the_push_block_where_the_constant_is_zero(device):
    text = f"""#version 450
        layout(constant_id = 0) const int w = 0;
        layout(constant_id = 1) const int h = 0;
        layout(push_constant) uniform parameter {{ int w; int h; }} p;
        {buffers(x="int")}
        void main() {{ x[0] = psc(w) * 100 + psc(h); }}"""
    x = wgconv.zeros(1, "int32", device)
    kernel = wgconv.Kernel(wgconv.translate(text), {"w": 3}, (1, 1, 1), device)
    kernel(x, push={"w": 5, "h": 7}, groups=(1, 1, 1))
    assert x.numpy()[0] == 307


@each_precision
def test_mnn_types_follow_the_precision(device, precision):
    text = buffers(x="FLOAT4") + "void main() { x[1] = x[0].wzyx * FLOAT2(2).x; }"
    x = wgconv.tensor(np.arange(8, dtype=PRECISIONS[precision]), device)
    run(device, text, x, precision=precision)
    assert x.numpy()[4:].tolist() == [6, 4, 2, 0]


def test_a_shader_and_the_caller_may_replace_what_the_dialect_defines():
    text = "#define sfp uint\nint float2int8(float x) { return 12345; }\n" + buffers(x="sfp")
    text += "void main() { x[0] = afp(float2int8(1.0)); }"
    shader = wgconv.translate(text, dialect="ncnn", defines={"afp": "uint"})
    assert "12345" in shader.wgsl
    assert shader.interface.bindings[0].members[0].type == "array<u32>"


def test_feature_macros_name_only_what_wgsl_can_express():
    text = """#if !GL_EXT_shader_16bit_storage || !GL_KHR_shader_subgroup_arithmetic || !VULKAN
        #error missing
        #elif defined(GL_KHR_cooperative_matrix) || defined(GL_EXT_buffer_reference)
        #error promised
        #endif
        void main() {}"""
    assert "fn main" in wgconv.translate(text).wgsl
