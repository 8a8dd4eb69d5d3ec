import onnx
import pytest

from tools.supported import PAGE, generate


def test_the_page_of_supported_operators_is_current():
    page = PAGE.read_text(encoding="utf-8")
    if f"onnx {onnx.__version__}:" not in page:
        pytest.skip("the page lists the standard functions of another version of onnx")
    assert page == generate(), "docs/supported.md is out of date: run `make regenerate`"
