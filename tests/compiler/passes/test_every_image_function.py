"""Each function on each type of image gives WGSL that compiles, or a refusal by name."""

import pytest

import wgconv
from tools.pipelines import build_on_dawn, build_on_wgpu
from wgconv.compiler.frontends.semantics import images
from wgconv.compiler.ir import image_functions, types

IMAGES = [type for type in types.BY_NAME.values() if isinstance(type, types.ImageType)]
FORMATS = {"f": "r32f", "i": "r32i", "u": "r32ui"}


def shader_calling(function, image):
    meanings = images._meanings(image) | ({"projected": "vec4"} if image.shadow else {})
    result, *roles = image_functions.roles(function, image)
    special = {"offsets": "ivec2[](ivec2(0), ivec2(1), ivec2(2), ivec2(3))"}
    special |= {role: f"{meanings[role]}(0)" for role in ("offset", "channel", "float")}
    arguments = ["t", *(special.get(role, f"{meanings[role]}(d)") for role in roles)]
    call = f"{function}({', '.join(arguments)})"
    format = f", {FORMATS[image.scalar.kind]}" * (image.kind == "image")
    return f"""layout(binding = 0) buffer D {{ float d; }};
    layout(binding = 1{format}) uniform {image} t;
    void main() {{ {call if result == "void" else f"d = float({call})"}; }}"""


@pytest.mark.parametrize("target", ["wgpu", "browser"])
def test_the_wgsl_compiles(device, target):
    if target == "browser":
        pytest.importorskip("wgpudawn")
    build = build_on_dawn if target == "browser" else build_on_wgpu
    refused = set()
    for function, (kinds, _) in image_functions.FUNCTIONS.items():
        for image in (x for x in IMAGES if x.kind in kinds and images._takes(function, x)):
            try:
                shader = wgconv.translate(shader_calling(function, image), target=target)
            except wgconv.TranslationError as error:
                refused.add((image, "WGSL cannot express" in str(error)))
            else:
                build(shader.wgsl, shader.interface.to_json(), module_only=True)
    assert all(named for _, named in refused)
    assert all(x.kind == "sampler" and (x.shadow or x.scalar.is_integer) for x, _ in refused)
