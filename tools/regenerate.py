"""Write shaders_wgsl/: each kernel of shaders_glsl/ with its defaults.

They are translated for browsers, or for Dawn if they need cooperative matrices.
"""

from pathlib import Path

import wgconv

ROOT = Path(__file__).resolve().parent.parent
SOURCES = ROOT / "shaders_glsl"
TRANSLATIONS = ROOT / "shaders_wgsl"


def needs_matrices(source: Path) -> bool:
    return "GL_KHR_cooperative_matrix" in source.read_text(encoding="utf-8")


def generate(source: Path) -> dict[str, str]:
    """The texts that are made from one kernel, by file name."""
    shader = wgconv.translate_file(source, target="dawn" if needs_matrices(source) else "browser")
    notice = f"// Generated from {SOURCES.name}/{source.name} by `make regenerate`.\n\n"
    return {
        f"{source.stem}.wgsl": notice + shader.wgsl,
        f"{source.stem}.json": shader.interface.to_json().rstrip() + "\n",
    }


def main() -> None:
    files = {name: text for path in SOURCES.glob("*.comp") for name, text in generate(path).items()}
    TRANSLATIONS.mkdir(exist_ok=True)
    for path in TRANSLATIONS.iterdir():
        if path.name not in files:
            path.unlink()
    for name, text in files.items():
        (TRANSLATIONS / name).write_text(text, encoding="utf-8", newline="\n")
    print(f"Wrote {len(files)} files to {TRANSLATIONS}")


if __name__ == "__main__":
    main()
