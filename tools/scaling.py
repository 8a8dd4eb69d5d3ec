"""Show how the time to translate grows with the source: `python -m tools.scaling`."""

import time

import wgconv

HEAD = """#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { int x[]; };
shared int tile[64];
#define STEP(n) x[n] = max(x[n + 1] * 3, n)
#define lane gl_LocalInvocationIndex
"""

# What is repeated in front of main, and inside it. N is the number of the copy.
SHAPES = {
    "statements": ("", "int vN = x[N] * 2 + N; // N\nx[N + 1] = vN;\n"),
    "functions": ("int fN(int a) { return a * N + x[a]; }\n", "x[N] = fN(x[0]);\n"),
    "macros": ("#define MN STEP(N)\n", "MN;\n"),
    "else if": ("", "if (x[0] == N) x[1] = N; else "),
    "loops": ("", "for (int i = 0; i < x[N]; i++) { if (i == N) continue; x[i] += N; }\n"),
    "barriers": ("", "if (x[lane] == N) return;\ntile[lane] = x[N];\nbarrier();\n"),
}
COPIES = 150


def source(shape: str, copies: int) -> str:
    front, inside = ("".join(t.replace("N", str(n)) for n in range(copies)) for t in SHAPES[shape])
    return f"{HEAD}{front}void main() {{\n{inside}x[0] = 0;\n}}\n"


def milliseconds(text: str, target: str) -> float:
    times = []
    for _ in range(3):
        start = time.process_time()
        wgconv.translate(text, target=target)
        times.append(time.process_time() - start)
    return 1000 * min(times)


def main() -> None:
    print(f"| Shape | Target | {COPIES} copies, ms | {10 * COPIES} copies, ms | Ratio |")
    print("|---|---|---|---|---|")
    for shape in SHAPES:
        for target in ("wgpu", "browser"):
            short, long = (milliseconds(source(shape, n), target) for n in (COPIES, 10 * COPIES))
            print(f"| {shape} | {target} | {short:.0f} | {long:.0f} | {long / short:.1f} |")


if __name__ == "__main__":
    main()
