"""A raw Vulkan device, with buffers and images in its own memory."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import numpy as np
import vulkan as vk

from tools.native.job import Array, Picture

_CHANNELS = {1: "R{0}", 2: "R{0}G{0}", 4: "R{0}G{0}B{0}A{0}"}
_NUMBERS = {"f": "SFLOAT", "i": "SINT", "u": "UINT"}
_FILTERS = {"nearest": vk.VK_FILTER_NEAREST, "linear": vk.VK_FILTER_LINEAR}
_ADDRESSES = {
    "clamp-to-edge": vk.VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
    "repeat": vk.VK_SAMPLER_ADDRESS_MODE_REPEAT,
    "mirror-repeat": vk.VK_SAMPLER_ADDRESS_MODE_MIRRORED_REPEAT,
}
_ON_HOST = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
_ON_DEVICE = vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
_GENERAL = vk.VK_IMAGE_LAYOUT_GENERAL
_EVERY_STAGE = vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT


class Vulkan:
    """The device of the given name, else the first, with all it has of Vulkan 1.2 and matrices.

    Without `robust`, accesses go unchecked, as in a program that wants the most speed.
    """

    def __init__(self, name: str = "", robust: bool = True) -> None:
        app = vk.VkApplicationInfo(apiVersion=vk.VK_MAKE_VERSION(1, 2, 0))
        self._instance = vk.vkCreateInstance(vk.VkInstanceCreateInfo(pApplicationInfo=app), None)
        names = {
            vk.vkGetPhysicalDeviceProperties(physical).deviceName: physical
            for physical in vk.vkEnumeratePhysicalDevices(self._instance)
        }
        self.name: str = next((found for found in names if name in found), "")
        if not self.name:
            raise LookupError(f"no Vulkan device is called {name!r}; there are {list(names)}")
        physical = names[self.name]
        families = vk.vkGetPhysicalDeviceQueueFamilyProperties(physical)
        self._family = next(
            i for i, family in enumerate(families) if family.queueFlags & vk.VK_QUEUE_COMPUTE_BIT
        )
        offered = {x.extensionName for x in vk.vkEnumerateDeviceExtensionProperties(physical, None)}
        extensions = list(offered & {"VK_KHR_cooperative_matrix"})
        matrices = vk.VkPhysicalDeviceCooperativeMatrixFeaturesKHR() if extensions else None
        features12 = vk.VkPhysicalDeviceVulkan12Features(pNext=matrices)
        features11 = vk.VkPhysicalDeviceVulkan11Features(pNext=features12)
        features = vk.VkPhysicalDeviceFeatures2(pNext=features11)
        vk.lib.vkGetPhysicalDeviceFeatures2(physical, vk.ffi.addressof(features))
        features.features.robustBufferAccess = robust
        queue = vk.VkDeviceQueueCreateInfo(queueFamilyIndex=self._family, pQueuePriorities=[1.0])
        info = vk.VkDeviceCreateInfo(
            pNext=features, pQueueCreateInfos=[queue], ppEnabledExtensionNames=extensions
        )
        self.handle = vk.vkCreateDevice(physical, info, None)
        self._queue = vk.vkGetDeviceQueue(self.handle, self._family, 0)
        self._memory = vk.vkGetPhysicalDeviceMemoryProperties(physical)

    def close(self) -> None:
        """Release the device."""
        vk.vkDestroyDevice(self.handle, None)
        vk.vkDestroyInstance(self._instance, None)

    def create(self, stack: ExitStack, kind: str, **fields: Any) -> Any:
        """Call vkCreate<kind> now, and vkDestroy<kind> when the stack closes."""
        info = getattr(vk, f"Vk{kind}CreateInfo")(**fields)
        handle = getattr(vk, f"vkCreate{kind}")(self.handle, info, None)
        stack.callback(getattr(vk, f"vkDestroy{kind}"), self.handle, handle, None)
        return handle

    def allocate(self, stack: ExitStack, kind: str, handle: Any, flags: int) -> Any:
        """Give memory to a "Buffer" or an "Image"."""
        needs = getattr(vk, f"vkGet{kind}MemoryRequirements")(self.handle, handle)
        index = next(
            i
            for i in range(self._memory.memoryTypeCount)
            if needs.memoryTypeBits >> i & 1
            and self._memory.memoryTypes[i].propertyFlags & flags == flags
        )
        info = vk.VkMemoryAllocateInfo(allocationSize=needs.size, memoryTypeIndex=index)
        memory = vk.vkAllocateMemory(self.handle, info, None)
        stack.callback(vk.vkFreeMemory, self.handle, memory, None)
        getattr(vk, f"vkBind{kind}Memory")(self.handle, handle, memory, 0)
        return memory

    def execute(self, record: Callable[[Any], None]) -> None:
        """Submit what `record` puts in a command buffer, and wait for it."""
        with ExitStack() as stack:
            pool = self.create(stack, "CommandPool", queueFamilyIndex=self._family)
            info = vk.VkCommandBufferAllocateInfo(commandPool=pool, commandBufferCount=1)
            commands = vk.vkAllocateCommandBuffers(self.handle, info)[0]
            vk.vkBeginCommandBuffer(commands, vk.VkCommandBufferBeginInfo())
            record(commands)
            barrier(commands, _EVERY_STAGE, _EVERY_STAGE | vk.VK_PIPELINE_STAGE_HOST_BIT)
            vk.vkEndCommandBuffer(commands)
            vk.vkQueueSubmit(self._queue, 1, [vk.VkSubmitInfo(pCommandBuffers=[commands])], None)
            vk.vkQueueWaitIdle(self._queue)


def barrier(commands: Any, before: int, after: int) -> None:
    """Make what the stages `before` wrote visible to the stages `after`."""
    memory = vk.VkMemoryBarrier(
        srcAccessMask=vk.VK_ACCESS_MEMORY_WRITE_BIT,
        dstAccessMask=vk.VK_ACCESS_MEMORY_READ_BIT | vk.VK_ACCESS_MEMORY_WRITE_BIT,
    )
    vk.vkCmdPipelineBarrier(commands, before, after, 0, 1, [memory], 0, None, 0, None)


class _Staged:
    """Device memory with a mapped twin, through which it is filled and read."""

    def __init__(self, device: Vulkan, stack: ExitStack, data: Array) -> None:
        self._device, self._like = device, data
        usage = vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
        self._twin = device.create(stack, "Buffer", size=data.nbytes, usage=usage)
        memory = device.allocate(stack, "Buffer", self._twin, _ON_HOST)
        self._mapped = vk.vkMapMemory(device.handle, memory, 0, data.nbytes, 0)
        self._mapped[:] = data.tobytes()

    def _download(self, commands: Any) -> None:
        raise NotImplementedError

    def read(self) -> Array:
        """The present contents, with the shape and type of the initial ones."""
        self._device.execute(self._download)
        return np.frombuffer(bytes(self._mapped), self._like.dtype).reshape(self._like.shape)


class Buffer(_Staged):
    """A storage or uniform buffer."""

    def __init__(self, device: Vulkan, stack: ExitStack, data: Array) -> None:
        super().__init__(device, stack, data)
        usage = (
            vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT
            | vk.VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT
            | vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT
            | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
        )
        self._buffer = device.create(stack, "Buffer", size=data.nbytes, usage=usage)
        device.allocate(stack, "Buffer", self._buffer, _ON_DEVICE)
        self._whole = [vk.VkBufferCopy(0, 0, data.nbytes)]
        self.descriptor = {"pBufferInfo": [vk.VkDescriptorBufferInfo(self._buffer, 0, data.nbytes)]}
        device.execute(self._upload)

    def _upload(self, commands: Any) -> None:
        vk.vkCmdCopyBuffer(commands, self._twin, self._buffer, 1, self._whole)

    def _download(self, commands: Any) -> None:
        vk.vkCmdCopyBuffer(commands, self._buffer, self._twin, 1, self._whole)


class Image(_Staged):
    """A sampled or storage image of one level."""

    def __init__(self, device: Vulkan, stack: ExitStack, picture: Picture) -> None:
        data = picture.data
        super().__init__(device, stack, data)
        *sides, channels = data.shape
        extent = vk.VkExtent3D(*[*reversed(sides), 1, 1][:3])
        numbers = "UNORM" if data.dtype == np.uint8 else _NUMBERS[data.dtype.kind]
        texel = getattr(vk, f"VK_FORMAT_{_CHANNELS[channels].format(data.itemsize * 8)}_{numbers}")
        self._image = device.create(
            stack,
            "Image",
            imageType=getattr(vk, f"VK_IMAGE_TYPE_{len(sides)}D"),
            format=texel,
            extent=extent,
            mipLevels=1,
            arrayLayers=1,
            samples=vk.VK_SAMPLE_COUNT_1_BIT,
            usage=vk.VK_IMAGE_USAGE_SAMPLED_BIT
            | vk.VK_IMAGE_USAGE_STORAGE_BIT
            | vk.VK_IMAGE_USAGE_TRANSFER_SRC_BIT
            | vk.VK_IMAGE_USAGE_TRANSFER_DST_BIT,
        )
        device.allocate(stack, "Image", self._image, _ON_DEVICE)
        self._range = vk.VkImageSubresourceRange(vk.VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1)
        level = vk.VkImageSubresourceLayers(vk.VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1)
        self._whole = [vk.VkBufferImageCopy(imageSubresource=level, imageExtent=extent)]
        view = device.create(
            stack,
            "ImageView",
            image=self._image,
            viewType=getattr(vk, f"VK_IMAGE_VIEW_TYPE_{len(sides)}D"),
            format=texel,
            subresourceRange=self._range,
        )
        sampler = device.create(
            stack,
            "Sampler",
            magFilter=_FILTERS[picture.filter],
            minFilter=_FILTERS[picture.filter],
            **{f"addressMode{axis}": _ADDRESSES[picture.address] for axis in "UVW"},
        )
        self.descriptor = {"pImageInfo": [vk.VkDescriptorImageInfo(sampler, view, _GENERAL)]}
        device.execute(self._upload)

    def _upload(self, commands: Any) -> None:
        change = vk.VkImageMemoryBarrier(
            dstAccessMask=vk.VK_ACCESS_TRANSFER_WRITE_BIT,
            newLayout=_GENERAL,
            image=self._image,
            subresourceRange=self._range,
        )
        stages = _EVERY_STAGE, _EVERY_STAGE
        vk.vkCmdPipelineBarrier(commands, *stages, 0, 0, None, 0, None, 1, [change])
        vk.vkCmdCopyBufferToImage(commands, self._twin, self._image, _GENERAL, 1, self._whole)

    def _download(self, commands: Any) -> None:
        vk.vkCmdCopyImageToBuffer(commands, self._image, _GENERAL, self._twin, 1, self._whole)
