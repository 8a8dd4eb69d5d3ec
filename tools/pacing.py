"""How a dispatch of several seconds is cut, and what pacing costs work that is short.

python -m tools.pacing [--adapter NAME] [--seconds 4]
"""

import argparse
import math
import statistics
import time

import wgconv

SHADER = """#version 450
layout(local_size_x = 256) in;
layout(binding = 0) buffer Runs { float runs[]; };
layout(push_constant) uniform Push { uint rounds; } p;
void main() {
    float value = 1.0;
    for (uint i = 0; i < p.rounds; i++) value = sin(value) + 1.0;
    runs[gl_GlobalInvocationID.x] += value > 0.0 ? 1.0 : 0.0;
}
"""
SHORT_CALLS = 500
TURNS = 40
TRIAL_ROUNDS = 100


def timed(kernel: wgconv.Kernel, runs: wgconv.Tensor, rounds: int, calls: int = 1) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        kernel(runs, push={"rounds": rounds}, threads=runs.size)
    kernel.device.wait()
    return time.perf_counter() - start


def long_work(device: wgconv.Device, shader: wgconv.Shader, seconds: float) -> None:
    threads = 1 << (15 if device.cpu else 25)
    trial, scratch = wgconv.Kernel(shader, device=device), wgconv.zeros(threads, device=device)
    fastest = min(timed(trial, scratch, TRIAL_ROUNDS) for _ in range(4))
    rounds = int(TRIAL_ROUNDS * seconds / fastest)

    parts, time_part = [], device._queue.time
    device._queue.time = lambda commands: parts.append(time_part(commands)) or parts[-1]
    runs = wgconv.zeros(threads, device=device)
    total = timed(wgconv.Kernel(shader, device=device), runs, rounds)
    if not (runs.numpy() == 1).all():
        raise SystemExit("a thread did not run exactly once")
    print(f"A first call of {total:.1f} s, with max_submit_ms={device.max_submit_ms:g}")
    print("  parts in ms:", *(round(1000 * taken) for taken, _ in parts))


def short_work(device: wgconv.Device, shader: wgconv.Shader) -> None:
    devices = [wgconv.Device(device.adapter.index, max_submit_ms=ms) for ms in (200, math.inf)]
    sides = [(wgconv.Kernel(shader, device=one), wgconv.zeros(1024, device=one)) for one in devices]
    ratios = []
    for _ in range(TURNS):  # In the order A B B A, so that a drift of the machine cancels.
        first, second, third, fourth = (timed(*sides[n], 4, SHORT_CALLS) for n in (0, 1, 1, 0))
        ratios.append((first + fourth) / (second + third))
    low, median, high = statistics.quantiles(ratios, n=4)
    print(f"Short calls take {median:.3f} of their time unpaced (quartiles {low:.3f}, {high:.3f})")
    print("  submissions:", " and ".join(str(one.stats.submissions) for one in devices))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--adapter")
    parser.add_argument("--seconds", type=float, default=4)
    options = parser.parse_args()
    device, shader = wgconv.Device(options.adapter), wgconv.translate(SHADER)
    print(device.name)
    long_work(device, shader, options.seconds)
    short_work(device, shader)


if __name__ == "__main__":
    main()
