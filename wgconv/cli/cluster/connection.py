"""Joins a Ray cluster, or starts one that talks to nothing but this machine."""

from __future__ import annotations

import logging
import os
import secrets
import site
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

LOCAL = "local"

_OBJECT_STORE_BYTES = 256 << 20
"""It holds only the files that are on their way. Ray puts larger ones on the disk."""


@contextmanager
def connected(address: str, local_gpus: int) -> Iterator[None]:
    """Be connected to the cluster at an address, or to a new one with so many GPUs."""
    with ExitStack() as stack:
        stack.enter_context(
            private_cluster_settings()
            if address == LOCAL
            else _environment({"RAY_USAGE_STATS_ENABLED": "0"})
        )
        import ray  # It reads some of its settings as it is imported.

        stack.callback(ray.shutdown)
        new_cluster: dict[str, Any] = {
            "num_gpus": local_gpus,
            "num_cpus": 0,  # Ray would start an idle process for each.
            "resources": {"TPU": 0},  # It would ask a cloud's metadata service about any.
            "include_dashboard": False,
            "object_store_memory": _OBJECT_STORE_BYTES,
        }
        options = new_cluster if address == LOCAL else {}
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **options)
        except ConnectionError as error:
            raise ValueError(f"no Ray cluster answers at {address}: {error}") from None
        yield


@contextmanager
def private_cluster_settings() -> Iterator[None]:
    """Within this, Ray listens on loopback alone, wants a token, and contacts no one.

    Even with usage statistics off, its head asks the metadata services of three clouds which one
    it is on, unless it finds a cluster's configuration in the home folder. So it gets such a home.
    """
    with TemporaryDirectory(prefix="wgconv-") as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}\n")
        settings = {
            "HOME": home,
            "USERPROFILE": home,
            "PYTHONUSERBASE": site.getuserbase(),
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On every system, this means loopback.
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "",  # Some clusters report that they do not report.
        }
        with _environment(settings):
            yield


def home_settings() -> dict[str, str]:
    """What gives a local cluster's worker the user's own home again, with its caches."""
    return {name: os.environ[name] for name in ("HOME", "USERPROFILE") if name in os.environ}


@contextmanager
def _environment(settings: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in settings}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
