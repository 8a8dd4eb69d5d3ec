"""`wgconv translate`: its options, and what they start."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from wgconv.cli.translate.batch import Translator
from wgconv.cli.translate.emit import KINDS, kind_for
from wgconv.cli.translate.reading import STANDARD_INPUT, ShaderReader
from wgconv.cli.translate.tasks import plan_translations
from wgconv.compiler import TARGETS
from wgconv.compiler.frontends.glsl.macros import given_macro
from wgconv.compiler.frontends.glsl.reader import DIALECTS, PRECISIONS
from wgconv.errors import TranslationError


def _choice(choices: Sequence[str], purpose: str) -> Any:
    def check(value: str | None) -> str | None:
        if value is not None and value not in choices:
            raise typer.BadParameter(f"{value!r} is not one of {', '.join(choices)}")
        return value

    return typer.Option(metavar="NAME", callback=check, help=f"{purpose}: {', '.join(choices)}.")


def translate(
    sources: Annotated[
        list[Path],
        typer.Argument(metavar="FILE_OR_DIR", help="Shaders, folders of them, or - for stdin."),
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
    target: Annotated[str, _choice(TARGETS, "Who compiles the WGSL")] = "wgpu",
    entry_point: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The function to start at, if it is not main."),
    ] = None,
    shader_version: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which of a Godot shader's versions.")
    ] = None,
    no_unroll: Annotated[
        bool, typer.Option("--no-unroll", help="Leave every loop a loop.")
    ] = False,
    preprocess: Annotated[
        bool, typer.Option("--preprocess", "-E", help="Give the GLSL after preprocessing.")
    ] = False,
    interface: Annotated[
        bool,
        typer.Option(
            "--interface",
            help="Write the interface as JSON beside the WGSL, or print it instead of the WGSL.",
        ),
    ] = False,
    emit: Annotated[
        str | None, _choice(list(KINDS), "What to write, if the name of OUT does not say")
    ] = None,
    depfile: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the files that were read, as rules for Make."),
    ] = None,
) -> None:
    """Translate GLSL or SPIR-V compute shaders into WGSL."""
    preprocessor_options = {
        "dialect": dialect,
        "defines": dict(map(_define, defines or ())),
        "precision": precision,
        "target": target,
        "version": shader_version,
    }
    translator_options = {
        "constants": dict(map(_constant, constants or ())),
        "local_size": None if local_size is None else _local_size(local_size),
        "formats": dict(_pair(text, "--format") for text in formats or ()),
        "entry_point": entry_point,
        "unroll": not no_unroll,
    }
    reader = ShaderReader(include_dirs or (), preprocessor_options, translator_options)
    single = len(sources) == 1 and not sources[0].is_dir()
    if preprocess and (interface or emit or not single):
        message = "it takes one shader, and neither --interface nor --emit"
        raise typer.BadParameter(message, param_hint="-E")
    if output is None or output == "-":
        if not single:
            raise typer.BadParameter("several shaders need a folder to go to", param_hint="-o")
        if depfile:
            raise typer.BadParameter("it needs an output, named with -o", param_hint="--depfile")
        if preprocess:
            _print(reader.preprocess(sources[0]))
        elif interface:
            _print(f"{reader.translate(sources[0]).interface.to_json()}\n")
        else:
            _print(KINDS[emit or "wgsl"].text(reader.translate(sources[0]), sources[0].stem))
        return

    to_folder = not single or Path(output).is_dir() or output.endswith(("/", os.sep))
    if to_folder and (preprocess or STANDARD_INPUT in sources):
        raise typer.BadParameter("-E and standard input need one file to go to", param_hint="-o")
    kind = KINDS[emit or "wgsl"] if emit or to_folder else kind_for(Path(output))
    tasks = plan_translations(sources, output, kind.suffixes[0], interface)
    targets = {os.path.realpath(path) for task in tasks for path in task.targets}
    if depfile and os.path.realpath(depfile) in targets:
        raise typer.BadParameter("it would overwrite a result", param_hint="--depfile")
    translator = Translator(reader, kind, depfile)
    if preprocess:
        translator.preprocess_one(tasks[0])
    elif single:
        translator.translate_one(tasks[0])
    elif not translator.translate_all(tasks):
        raise typer.Exit(1)


def _print(text: str) -> None:
    sys.stdout.buffer.write(text.encode())  # WGSL is UTF-8, whatever the locale
    sys.stdout.flush()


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
