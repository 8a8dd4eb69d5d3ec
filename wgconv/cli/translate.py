"""`wgconv translate`: its options, and the translation of one file or of many."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from wgconv.cli.files import replacing
from wgconv.cli.shader_files import ShaderJob, is_include_only, plan_translations
from wgconv.cli.terminal import printable, report
from wgconv.compiler import Shader, translate_file
from wgconv.compiler.frontends.glsl.macros import given_macro
from wgconv.compiler.frontends.glsl.reader import DIALECTS, PRECISIONS
from wgconv.errors import TranslationError


def _choice(choices: Sequence[str], purpose: str) -> Any:
    def check(value: str) -> str:
        if value not in choices:
            raise typer.BadParameter(f"{value!r} is not one of {', '.join(choices)}")
        return value

    return typer.Option(metavar="NAME", callback=check, help=f"{purpose}: {', '.join(choices)}.")


def translate(
    sources: Annotated[
        list[Path],
        typer.Argument(metavar="FILE_OR_DIR", help="Shaders, or folders to search for them."),
    ],
    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="OUT",
            help="A file or a folder. Without it, one shader goes to standard output.",
        ),
    ] = None,
    defines: Annotated[
        list[str] | None,
        typer.Option("--define", "-D", metavar="NAME[=VALUE]", help="Define a macro."),
    ] = None,
    include_dirs: Annotated[
        list[Path] | None,
        typer.Option("--include", "-I", metavar="DIR", help="Look for includes here too."),
    ] = None,
    constants: Annotated[
        list[str] | None,
        typer.Option(
            "--constant",
            metavar="NAME=VALUE",
            help="Fix a specialization constant, by its name or id.",
        ),
    ] = None,
    dialect: Annotated[str, _choice(DIALECTS, "Whose macros the shader expects")] = "auto",
    precision: Annotated[str, _choice(PRECISIONS, "What the dialect's types mean")] = "fp32",
    local_size: Annotated[
        str | None,
        typer.Option(metavar="X,Y,Z", help="The workgroup size, where the shader leaves it open."),
    ] = None,
    formats: Annotated[
        list[str] | None,
        typer.Option(
            "--format", metavar="NAME=FORMAT", help="The format of a formatless storage image."
        ),
    ] = None,
    target: Annotated[str, _choice(("wgpu", "browser"), "Who compiles the WGSL")] = "wgpu",
    interface: Annotated[
        bool,
        typer.Option(
            "--interface",
            help="Write the interface as JSON beside the WGSL, or print it instead of the WGSL.",
        ),
    ] = False,
) -> None:
    """Translate Vulkan GLSL compute shaders into WGSL."""
    convert = partial(
        _convert,
        dialect=dialect,
        defines=dict(map(_define, defines or ())),
        constants=dict(map(_constant, constants or ())),
        local_size=None if local_size is None else _local_size(local_size),
        precision=precision,
        formats=dict(_pair(text, "--format") for text in formats or ()),
        include_dirs=include_dirs or (),
        target=target,
    )
    single = len(sources) == 1 and not sources[0].is_dir()
    if output not in (None, "-"):
        jobs = plan_translations(sources, str(output), interface)
        if single:
            _write(convert(jobs[0].source), jobs[0])
        else:
            _translate_all(jobs, convert)
    elif single:
        shader = convert(sources[0])
        text = shader.interface.to_json() + "\n" if interface else shader.wgsl
        sys.stdout.buffer.write(text.encode())  # WGSL is UTF-8, whatever the locale
        sys.stdout.flush()
    else:
        raise typer.BadParameter("several shaders need a folder to go to", param_hint="-o")


def _convert(source: Path, **options: Any) -> Shader:
    try:
        return translate_file(source, **options)
    except (ValueError, TypeError) as error:  # an option that does not suit this shader
        raise ValueError(f"{source}: {error}") from error


def _translate_all(jobs: Sequence[ShaderJob], convert: Callable[[Path], Shader]) -> None:
    from rich.console import Console
    from rich.progress import track

    console = Console(stderr=True)
    failed: list[Path] = []
    skipped = 0
    bar = track(
        jobs, "Translating", console=console, transient=True, disable=not console.is_terminal
    )
    for number, job in enumerate(bar, 1):
        if not console.is_terminal:
            _say(f"[{number}/{len(jobs)}] {job.source}")
        try:
            _write(convert(job.source), job)
        except (TranslationError, OSError, ValueError) as error:
            if isinstance(error, TranslationError) and is_include_only(job.source, error):
                _say(f"{job.source}: skipped, as it has no main")
                skipped += 1
            else:
                report(error)
                failed.append(job.source)
    for source in failed:
        print(printable(f"failed: {source}"))
    translated = len(jobs) - skipped - len(failed)
    print(f"{translated} translated, {len(failed)} failed, {skipped} skipped (include-only)")
    if failed:
        raise typer.Exit(1)


def _say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def _write(shader: Shader, job: ShaderJob) -> None:
    for path, text in ((job.wgsl, shader.wgsl), (job.interface, shader.interface.to_json() + "\n")):
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as file:
                file.write(text.encode())


def _define(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    try:
        given_macro(name, value)
    except (ValueError, TranslationError):
        raise typer.BadParameter(f"{text!r} is not NAME or NAME=VALUE", param_hint="-D") from None
    return name, value


def _pair(text: str, option: str) -> tuple[str, str]:
    name, _, value = (part.strip() for part in text.partition("="))
    if not name or not value:
        raise typer.BadParameter(f"{text!r} needs a name, '=' and a value", param_hint=option)
    return name, value


def _constant(text: str) -> tuple[str | int, bool | int | float]:
    name, value = _pair(text, "--constant")
    key = int(name) if name.isdecimal() else name
    word = value.lower()
    if word in ("true", "false"):
        return key, word == "true"
    try:
        if word.lstrip("+-").startswith("0x"):
            return key, int(word.removesuffix("u"), 16)
        if word.lstrip("+-").removesuffix("u").isdecimal():
            return key, int(word.removesuffix("u"))
        return key, float(word if word.endswith("inf") else word.removesuffix("f"))
    except ValueError:
        message = f"{value!r} is not a number, true or false"
        raise typer.BadParameter(message, param_hint="--constant") from None


def _local_size(text: str) -> tuple[int, ...]:
    parts = [part.strip() for part in text.split(",")]
    if len(parts) > 3 or not all(part.isdecimal() and int(part) > 0 for part in parts):
        message = f"{text!r} is not one to three positive numbers, such as 8,8,1"
        raise typer.BadParameter(message, param_hint="--local-size")
    return (*map(int, parts), 1, 1)[:3]
