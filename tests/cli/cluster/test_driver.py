"""On real clusters, which listen on loopback alone and contact no one."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.cli.samples import COLOURS, doubled, pixels_of
from wgconv.cli.cluster.connection import private_cluster_settings

ROOT = Path(__file__).resolve().parents[3]


@pytest.fixture(autouse=True)
def importable_from_anywhere(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))


def start_run(model, count, address):
    Path("in").mkdir(exist_ok=True)
    for index in range(count):
        Image.fromarray(COLOURS + np.uint8(index)).save(f"in/{index}.png")
    command = [sys.executable, "-um", "wgconv", "run", model, "in", "-o", "out", "--ray", address]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def check_each_is_written_once(count, out):
    assert sorted(line for line in out.splitlines() if " -> " in line) == sorted(
        f"in/{index}.png -> out/{index}.png (16x12)" for index in range(count)
    )
    assert len(list(Path("out").iterdir())) == count
    for index in range(count):
        expected = doubled(COLOURS + np.uint8(index))
        np.testing.assert_array_equal(pixels_of(f"out/{index}.png"), expected)


def test_a_local_cluster_runs_a_folder_past_a_bad_file(doubler):
    Path("in").mkdir()
    Path("in/bad.png").write_text("no picture")
    with start_run(doubler, 3, "local") as process:
        out, err = process.communicate(timeout=300)
    assert (process.returncode, "error: in/bad.png: it is neither" in err) == (1, True)
    check_each_is_written_once(3, out)


@pytest.fixture
def two_nodes():
    with private_cluster_settings():
        from ray._private import ray_constants
        from ray.cluster_utils import Cluster

        assert not ray_constants.ENABLE_RAY_CLUSTER, "Ray was imported to listen on the network"
        cluster = Cluster(shutdown_at_exit=False)
        node = {"num_cpus": 0, "num_gpus": 1, "resources": {"TPU": 0}, "include_dashboard": False}
        try:
            yield cluster, [cluster.add_node(object_store_memory=80 << 20, **node) for _ in "ab"]
        finally:
            cluster.shutdown()


def workers_of(node):
    import psutil  # Ray brings it.

    raylet = psutil.Process(node.all_processes["raylet"][0].process.pid)
    return [child for child in raylet.children() if "GpuWorker" in " ".join(child.cmdline())]


@pytest.mark.slow
def test_a_killed_worker_and_a_lost_node_cost_no_file(doubler, two_nodes):
    cluster, (head, other) = two_nodes
    with start_run(doubler, 250, cluster.address) as process:
        out = "".join(process.stdout.readline() for _ in range(40))
        [worker], [_] = workers_of(head), workers_of(other)
        worker.kill()
        out += "".join(process.stdout.readline() for _ in range(40))
        cluster.remove_node(other, allow_graceful=False)
        out += process.stdout.read()
        err = process.stderr.read()
    assert process.returncode == 0, err
    assert "its worker was lost" in err
    check_each_is_written_once(250, out)
