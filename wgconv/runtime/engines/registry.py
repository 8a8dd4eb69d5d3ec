"""The engines by name. Dawn is optional, and is imported when it is first asked for."""

from __future__ import annotations

import importlib.util
import os

from wgconv.errors import DeviceError
from wgconv.runtime.engines.base import Engine
from wgconv.runtime.engines.wgpu_native import WgpuEngine
from wgconv.runtime.support.checks import unknown

ENGINES = ("wgpu", "dawn")


def installed_engines() -> tuple[str, ...]:
    return ENGINES if importlib.util.find_spec("wgpudawn") else ENGINES[:1]


def engine_name(engine: str | None) -> str:
    """What an `engine=` argument means: itself, or else $WGCONV_ENGINE, or else "wgpu"."""
    name = (os.environ.get("WGCONV_ENGINE") or "wgpu") if engine is None else engine
    if name not in ENGINES:
        argument = "WGCONV_ENGINE" if engine is None else "engine"
        raise ValueError(f"{argument}: {unknown('engine', name, ENGINES)}")
    return name


def engine_class(name: str) -> type[Engine]:
    if name == "wgpu":
        return WgpuEngine
    try:
        from wgconv.runtime.engines.dawn import DawnEngine
    except ImportError as error:
        raise DeviceError(
            f"the engine dawn cannot be loaded ({error}). Run: pip install wgpudawn==0.32.0.4"
        ) from None
    return DawnEngine
