"""A job on native Vulkan. Nothing here comes from wgconv, wgpu or naga."""

from contextlib import ExitStack
from typing import Any

import numpy as np
import vulkan as vk

from tools.native.device import Buffer, Image, Vulkan, barrier
from tools.native.glslang import compile_glsl
from tools.native.job import Argument, Array, Job, Picture
from tools.native.spirv import Binding, Module

_COMPUTE = vk.VK_SHADER_STAGE_COMPUTE_BIT
_BIND_POINT = vk.VK_PIPELINE_BIND_POINT_COMPUTE
_DESCRIPTOR_TYPES = {
    "storage": vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
    "uniform": vk.VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER,
    "sampled-image": vk.VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER,
    "storage-image": vk.VK_DESCRIPTOR_TYPE_STORAGE_IMAGE,
}


class NativeRun:
    """A job's pipeline and resources, which live until `stack` closes."""

    def __init__(self, device: Vulkan, stack: ExitStack, job: Job) -> None:
        self._device, self._stack, self._job = device, stack, job
        self._module = module = Module(
            compile_glsl(job.native_source or job.source, job.include_dirs)
        )
        self._resources = {
            binding: self._upload(binding, argument)
            for binding, argument in zip(module.bindings, job.arguments, strict=True)
        }
        self._push = b"" if module.push_type is None else module.encode(module.push_type, job.push)
        set_count = 1 + max(binding.set for binding in module.bindings)
        layouts, self._sets = zip(*map(self._descriptor_set, range(set_count)), strict=True)
        ranges = [vk.VkPushConstantRange(_COMPUTE, 0, len(self._push))] if self._push else None
        self._layout = device.create(
            stack, "PipelineLayout", pSetLayouts=list(layouts), pPushConstantRanges=ranges
        )
        self._pipeline = self._build_pipeline()

    def dispatch(self, times: int = 1) -> None:
        """Run the shader, each time after the one before has finished, and wait."""

        def record(commands: Any) -> None:
            layout, sets, push = self._layout, list(self._sets), self._push
            stage = vk.VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT
            vk.vkCmdBindPipeline(commands, _BIND_POINT, self._pipeline)
            vk.vkCmdBindDescriptorSets(commands, _BIND_POINT, layout, 0, len(sets), sets, 0, None)
            if push:
                values = vk.ffi.from_buffer(push)
                vk.vkCmdPushConstants(commands, layout, _COMPUTE, 0, len(push), values)
            for _ in range(times):
                vk.vkCmdDispatch(commands, *self._job.groups)
                barrier(commands, stage, stage)

        self._device.execute(record)

    def outputs(self) -> dict[int, Array]:
        """The writable buffers and images, by their place among the arguments."""
        return {
            index: resource.read()
            for index, (binding, resource) in enumerate(self._resources.items())
            if binding.writable
        }

    def _upload(self, binding: Binding, argument: Argument) -> Buffer | Image:
        if isinstance(argument, Picture):
            return Image(self._device, self._stack, argument)
        if isinstance(argument, dict):
            block = self._module.encode(binding.type, argument)
            argument = np.frombuffer(block + bytes(-len(block) % 16), np.uint8)
        return Buffer(self._device, self._stack, argument)

    def _descriptor_set(self, number: int) -> tuple[Any, Any]:
        """The layout of one set, and the set, pointing at its resources."""
        device = self._device
        types = {b: _DESCRIPTOR_TYPES[b.kind] for b in self._resources if b.set == number}
        slots = [vk.VkDescriptorSetLayoutBinding(b.binding, types[b], 1, _COMPUTE) for b in types]
        layout = device.create(self._stack, "DescriptorSetLayout", pBindings=slots or None)
        sizes = [vk.VkDescriptorPoolSize(t, len(types) + 1) for t in _DESCRIPTOR_TYPES.values()]
        pool = device.create(self._stack, "DescriptorPool", maxSets=1, pPoolSizes=sizes)
        info = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=[layout])
        chosen = vk.vkAllocateDescriptorSets(device.handle, info)[0]
        for binding, descriptor_type in types.items():
            write = vk.VkWriteDescriptorSet(
                dstSet=chosen,
                dstBinding=binding.binding,
                descriptorType=descriptor_type,
                **self._resources[binding].descriptor,
            )
            vk.vkUpdateDescriptorSets(device.handle, 1, [write], 0, None)
        return layout, chosen

    def _build_pipeline(self) -> Any:
        device, code = self._device, self._module.code
        constants = self._module.specialization(self._job.constants, self._job.local_size)
        entries, data = [], b""
        for constant_id, value in constants.items():
            entries.append(vk.VkSpecializationMapEntry(constant_id, len(data), len(value)))
            data += value
        values = vk.VkSpecializationInfo(
            pMapEntries=entries or None, dataSize=len(data), pData=vk.ffi.from_buffer(data)
        )
        stage = vk.VkPipelineShaderStageCreateInfo(
            stage=_COMPUTE,
            module=device.create(self._stack, "ShaderModule", codeSize=len(code), pCode=code),
            pName="main",
            pSpecializationInfo=values,
        )
        info = vk.VkComputePipelineCreateInfo(stage=stage, layout=self._layout)
        pipeline = vk.vkCreateComputePipelines(device.handle, None, 1, [info], None)[0]
        self._stack.callback(vk.vkDestroyPipeline, device.handle, pipeline, None)
        return pipeline


def run_native(device: Vulkan, job: Job) -> dict[int, Array]:
    """Dispatch the job once and return its outputs."""
    with ExitStack() as stack:
        run = NativeRun(device, stack, job)
        run.dispatch()
        return run.outputs()
