"""The passes for what WebGPU's compilers refuse and wgpu's takes. They run on the lowered tree."""

from wgconv.compiler.module import Module
from wgconv.compiler.passes.browser.barriers import make_barriers_uniform
from wgconv.compiler.passes.browser.texel_bounds import guard_texel_loads


def for_browser(module: Module) -> None:
    if module.options.target == "browser":
        guard_texel_loads(module)
        make_barriers_uniform(module)
