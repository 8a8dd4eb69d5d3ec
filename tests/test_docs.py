"""The README and the pages of docs/ are true as far as a program can tell."""

import re
from pathlib import Path

import pytest

import wgconv

ROOT = Path(__file__).resolve().parent.parent
README = ROOT / "README.md"
PAGES = [README, *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(r"(?<!<!-- not run -->\n)^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
CODE = re.compile(r"^```.*?^```|`[^`\n]*`", re.MULTILINE | re.DOTALL)


def examples(page):
    """A page's Python blocks, compiled so that a traceback shows the page's own lines."""
    text = page.read_text(encoding="utf-8")
    return [
        compile("\n" * text.count("\n", 0, block.start(1)) + block[1], str(page), "exec")
        for block in EXAMPLE.finditer(text)
    ]


def links(page):
    prose = CODE.sub("", page.read_text(encoding="utf-8"))
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", prose) if "://" not in link]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run_in_order_in_an_empty_folder(page, device, tmp_path, monkeypatch):
    if page.name == "pytorch.md":
        pytest.importorskip("torch", reason="PyTorch comes with the group pytorch")
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for example in examples(page):
        exec(example, namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in links(page):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    assert {f"docs/{page.name}" for page in PAGES[1:]} <= set(links(README))


def test_the_readmes_shader_translates_and_runs_as_shown(device, tmp_path, monkeypatch):
    blocks = re.findall(
        r"^```(\w+)\n(.*?)^```", README.read_text("utf-8"), re.MULTILINE | re.DOTALL
    )
    first = dict(reversed(blocks))
    monkeypatch.chdir(tmp_path)
    Path("relu.comp").write_text(first["glsl"])
    assert wgconv.translate_file("relu.comp").wgsl == first["wgsl"]
    exec(first["python"], {})
