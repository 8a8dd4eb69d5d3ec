"""Run a command where it finds a Vulkan adapter, bringing in lavapipe only if there is none.

lavapipe is Mesa's driver for the CPU. It comes from conda-forge into .vulkan/ in the checkout
where a conda tool is at hand, and else from Debian's package.
"""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PREFIX = ROOT / ".vulkan"

Environment = dict[str, str]

# The Vulkan loader reads its settings once, so each look takes a new process.
LIST_ADAPTERS = """
from wgconv.runtime import adapters
for adapter in adapters():
    if adapter.backend == "Vulkan":
        print(adapter)
"""


def vulkan_adapters(environment: Environment) -> list[str]:
    command = [sys.executable, "-c", LIST_ADAPTERS]
    listing = subprocess.run(command, env=environment, cwd=ROOT, capture_output=True, text=True)
    if listing.returncode:
        sys.exit(f"Could not list the adapters:\n{listing.stderr}")
    return listing.stdout.splitlines()


def find_driver(environment: Environment) -> Environment:
    """An environment in which there is a Vulkan adapter."""
    if vulkan_adapters(environment):
        return environment
    for source in (_from_checkout, _from_conda, _from_debian):
        changed = source(environment)
        if changed is not None and vulkan_adapters(changed):
            _say("No Vulkan driver for a GPU: running on lavapipe, which computes on the CPU.")
            return changed
    sys.exit(
        "No Vulkan adapter was found, and lavapipe could not be brought in. Install your GPU's "
        "Vulkan driver, or Mesa's Vulkan drivers, or micromamba, and try again."
    )


def _from_checkout(environment: Environment) -> Environment | None:
    manifest = next(PREFIX.glob("share/vulkan/icd.d/lvp_icd*.json"), None)
    if manifest is None:
        return None
    # The loader gets a folder to itself: the libraries beside it would replace the system's.
    loader = PREFIX / "loader" / "libvulkan.so.1"
    if not loader.is_symlink():
        loader.parent.mkdir(exist_ok=True)
        loader.symlink_to(Path("..", "lib", loader.name))
    environment = _prepend(environment, "LD_LIBRARY_PATH", loader.parent)
    return environment | {"VK_DRIVER_FILES": str(manifest)}


def _from_conda(environment: Environment) -> Environment | None:
    tool = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if tool is None:
        return None
    _say(f"No Vulkan adapter: installing lavapipe from conda-forge into {PREFIX} (300 MB).")
    shutil.rmtree(PREFIX, ignore_errors=True)
    command = [tool, "create", "--quiet", "--yes", "--prefix", str(PREFIX), "--override-channels"]
    command += ["--channel", "conda-forge", "mesa-lavapipe", "libvulkan-loader"]
    return _from_checkout(environment) if _succeeds(command) else None


def _from_debian(environment: Environment) -> Environment | None:
    sudo = [] if os.geteuid() == 0 else ["sudo"]
    if not all(map(shutil.which, ["apt-get", *sudo])):
        return None
    _say("No Vulkan adapter: installing lavapipe on this system, from mesa-vulkan-drivers.")
    install = ["install", "-qq", "--no-install-recommends", "mesa-vulkan-drivers", "libvulkan1"]
    _succeeds([*sudo, "apt-get", "update", "-qq"])
    return environment if _succeeds([*sudo, "apt-get", *install]) else None


def _succeeds(command: list[str]) -> bool:
    return subprocess.run(command, stdout=sys.stderr).returncode == 0


def _prepend(environment: Environment, variable: str, folder: Path) -> Environment:
    folders = filter(None, [str(folder), environment.get(variable)])
    return environment | {variable: os.pathsep.join(folders)}


def _say(message: str) -> None:
    print(message, file=sys.stderr)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--each-adapter", action="store_true", help="run once on every adapter")
    parser.add_argument("program", help="looked for beside this Python first")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    command = [options.program, *options.arguments]
    environment = _prepend(find_driver(dict(os.environ)), "PATH", Path(sys.executable).parent)
    if not options.each_adapter:
        os.execvpe(options.program, command, environment)
    statuses = []
    for adapter in dict.fromkeys(vulkan_adapters(environment)):
        _say(f"On {adapter}:")
        statuses.append(subprocess.call(command, env=environment | {"WGCONV_DEVICE": adapter}))
    return any(statuses)


if __name__ == "__main__":
    sys.exit(main())
