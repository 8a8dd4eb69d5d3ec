// The macros that every shader sees.

#define __VERSION__ 450
#define VULKAN 100
#define GL_core_profile 1
#define GL_COMPUTE_SHADER 1

// One for each extension that wgconv implements. Shaders test these to choose a fallback, so
// those that the target cannot express must stay undefined.
#define GL_AMD_gpu_shader_half_float 1
#define GL_AMD_gpu_shader_int16 1
#define GL_AMD_shader_trinary_minmax 1
#define GL_ARB_compute_shader 1
#define GL_ARB_enhanced_layouts 1
#define GL_ARB_gpu_shader_int64 1
#define GL_ARB_separate_shader_objects 1
#define GL_ARB_shader_image_load_store 1
#define GL_ARB_shader_image_size 1
#define GL_ARB_shader_storage_buffer_object 1
#define GL_ARB_shading_language_420pack 1
#define GL_ARB_shading_language_packing 1
#define GL_EXT_control_flow_attributes 1
#define GL_EXT_control_flow_attributes2 1
#define GL_EXT_debug_printf 1
#define GL_EXT_expect_assume 1
#define GL_EXT_integer_dot_product 1
#define GL_EXT_nonuniform_qualifier 1
#define GL_EXT_null_initializer 1
#define GL_EXT_samplerless_texture_functions 1
#define GL_EXT_scalar_block_layout 1
#define GL_EXT_shader_16bit_storage 1
#define GL_EXT_shader_8bit_storage 1
#define GL_EXT_shader_atomic_float 1
#define GL_EXT_shader_explicit_arithmetic_types 1
#define GL_EXT_shader_explicit_arithmetic_types_float16 1
#define GL_EXT_shader_explicit_arithmetic_types_float32 1
#define GL_EXT_shader_explicit_arithmetic_types_int16 1
#define GL_EXT_shader_explicit_arithmetic_types_int32 1
#define GL_EXT_shader_explicit_arithmetic_types_int64 1
#define GL_EXT_shader_explicit_arithmetic_types_int8 1
#define GL_EXT_shader_image_load_formatted 1
#define GL_EXT_shader_subgroup_extended_types_float16 1
#define GL_EXT_shader_subgroup_extended_types_int16 1
#define GL_EXT_shader_subgroup_extended_types_int64 1
#define GL_EXT_shader_subgroup_extended_types_int8 1
#define GL_GOOGLE_cpp_style_line_directive 1
#define GL_GOOGLE_include_directive 1
#define GL_KHR_memory_scope_semantics 1
#define GL_KHR_shader_subgroup_arithmetic 1
#define GL_KHR_shader_subgroup_ballot 1
#define GL_KHR_shader_subgroup_basic 1
#define GL_KHR_shader_subgroup_clustered 1
#define GL_KHR_shader_subgroup_quad 1
#define GL_KHR_shader_subgroup_rotate 1
#define GL_KHR_shader_subgroup_shuffle 1
#define GL_KHR_shader_subgroup_shuffle_relative 1
#define GL_KHR_shader_subgroup_vote 1
