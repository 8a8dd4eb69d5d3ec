import errno
import io
import stat
from pathlib import Path
from unittest.mock import patch

import pytest
from PIL import Image

from tests.cli.invoke import invoke
from tests.cli.samples import RANDOM, run, save_colours
from wgconv.cli.files import distinct_names, write_together


def files_of_at_most(size):
    """Like a full disk, this cuts one write short and fails the next.

    RLIMIT_FSIZE would do that too, but would also crash lavapipe, whose memory is a file.
    """

    class SmallFile(io.FileIO):
        def write(self, data):
            if self.tell() >= size:
                raise OSError(errno.EFBIG, "File too large")
            return super().write(bytes(data)[: size - self.tell()])

    return patch("io.FileIO", SmallFile)


@pytest.mark.parametrize(
    "suffix", ["jpg", "tif", "bmp", "png", "gif", "tga", "ppm", "dds", "jp2", "webp", "npy", "npz"]
)
def test_a_write_that_is_cut_short_leaves_the_old_file(suffix, doubler):
    Image.fromarray(RANDOM.integers(0, 256, (30, 30, 3), "u1")).save("in.png")
    target = Path(f"out.{suffix}")
    run(doubler, "in.png", "-o", target)
    whole = target.stat().st_size
    target.write_text("old")
    with files_of_at_most(whole - 10):
        result = invoke("run", doubler, "in.png", "-o", target)
    assert (result.status, target.read_text()) == (1, "old")
    assert f"{target}: File too large" in result.err
    assert sorted(path.name for path in Path().iterdir()) == ["in.png", target.name]


@pytest.mark.parametrize("order", [1, -1])
def test_files_that_belong_together_are_replaced_together(order):
    contents = {Path("small"): b"new", Path("large"): bytes(100)}
    for path in contents:
        path.write_text("old")
    with files_of_at_most(50), pytest.raises(OSError, match="large"):
        write_together(dict(list(contents.items())[::order]))
    assert {path.name: path.read_text() for path in Path().iterdir()} == {
        "small": "old",
        "large": "old",
    }


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o755])
def test_a_replaced_file_keeps_its_mode_and_its_link(mode, doubler):
    Path("real.png").touch()
    Path("real.png").chmod(mode)
    Path("out.png").symlink_to("real.png")
    run(doubler, save_colours(), "-o", "out.png")
    status = Path("real.png").stat()
    assert (stat.S_IMODE(status.st_mode), status.st_size > 0) == (mode, True)
    assert Path("out.png").is_symlink()


def test_an_export_keeps_the_modes_of_the_files_that_it_replaces(doubler):
    arguments = ("export", doubler, "-o", "web", "--shape", "1x3x2x2")
    assert invoke(*arguments).status == 0
    Path("web/model.json").chmod(0o600)
    assert invoke(*arguments).status == 0
    assert stat.S_IMODE(Path("web/model.json").stat().st_mode) == 0o600


def test_names_stay_apart_where_case_is_ignored():
    names = distinct_names(map(Path, ["a", "A", "a-2", "b/a"]))
    assert [name.as_posix() for name in names] == ["a", "A-2", "a-2-2", "b/a"]
