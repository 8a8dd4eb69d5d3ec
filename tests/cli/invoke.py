"""Run the command line in this process, the way the installed script does."""

import io
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest.mock import patch

from wgconv.cli import main


class Result(NamedTuple):
    status: int
    out: str
    err: str


def invoke(*arguments, piped=b""):
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    status = 0
    argv = ["wgconv", *map(str, arguments)]
    stdin = patch("sys.stdin", io.TextIOWrapper(io.BytesIO(piped)))
    with patch("sys.argv", argv), stdin, redirect_stdout(out), redirect_stderr(err):
        try:
            main()
        except SystemExit as stop:
            status = stop.code or 0
    return Result(status, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())
