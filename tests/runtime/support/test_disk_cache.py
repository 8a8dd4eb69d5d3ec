import json
import os

import pytest

from wgconv.runtime.support import disk_cache


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("WGCONV_CACHE_DIR", str(tmp_path / "cache"))
    return disk_cache.folder()


def test_a_value_comes_back_under_its_key_only():
    disk_cache.put("key", {"tile": [4, 8], "name": "é"})
    assert disk_cache.get("key") == {"tile": [4, 8], "name": "é"}
    assert disk_cache.get("other") is None


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:-9],
        lambda text: text.replace(b"value one", b"value two"),
        lambda text: b"\xff\x00" * 9,
        lambda text: b"[]",
        lambda text: json.dumps({**json.loads(text), "version": 99}).encode(),
    ],
)
def test_a_damaged_entry_is_a_miss_and_can_be_replaced(folder, damage):
    disk_cache.put("key", "value one")
    (path,) = folder.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert disk_cache.get("key") is None
    disk_cache.put("key", "again")
    assert disk_cache.get("key") == "again"


def test_a_folder_that_cannot_be_written_only_misses(tmp_path):
    (tmp_path / "cache").write_text("a file is in the way")
    disk_cache.put("key", 1)
    assert disk_cache.get("key") is None


def test_a_user_without_a_home_only_misses(monkeypatch):
    def homeless(name):
        raise RuntimeError("could not determine the home directory")

    monkeypatch.delenv("WGCONV_CACHE_DIR")
    monkeypatch.setattr(disk_cache.platformdirs, "user_cache_dir", homeless)
    disk_cache.put("key", 1)
    assert disk_cache.get("key") is None


def test_pruning_keeps_what_was_used_last_and_what_is_not_ours(folder, monkeypatch):
    for key in "abcd":
        disk_cache.put(key, key)
    (folder / "notes.txt").write_text("mine")
    for path in folder.iterdir():
        os.utime(path, (1, 1))
    assert disk_cache.get("a") == "a"
    monkeypatch.setattr(disk_cache, "MAX_BYTES", 2 * 4096)
    monkeypatch.setattr(disk_cache, "_PUTS_BETWEEN_PRUNINGS", 1)
    disk_cache.put("e", "e")
    assert [key for key in "abcde" if disk_cache.get(key)] == ["a", "e"]
    assert (folder / "notes.txt").exists()
