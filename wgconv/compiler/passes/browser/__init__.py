"""The passes for what WebGPU's compilers refuse and wgpu's takes. They run on the lowered tree."""

from wgconv.compiler.ir.module import Module
from wgconv.compiler.passes.browser.barriers import make_barriers_uniform
from wgconv.compiler.passes.browser.texel_bounds import guard_texel_loads


def for_browser(module: Module) -> None:
    capabilities = module.capabilities
    if not capabilities.zero_outside_images:
        guard_texel_loads(module)
    needs_proof = capabilities.checks_uniformity and not capabilities.uniformity_directive
    if needs_proof or module.widens_barriers:
        make_barriers_uniform(module)
