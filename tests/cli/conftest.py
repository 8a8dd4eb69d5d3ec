import pytest

from tests.frontends.ncnn import models as ncnn


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def models(tmp_path_factory):
    """A folder for models, apart from the files that they are run on."""
    return tmp_path_factory.mktemp("models")


@pytest.fixture
def doubler(models):
    return ncnn.save(models, ["Input x 0 1 x", "Interp y 1 1 x y 0=1 1=2.0 2=2.0"])
