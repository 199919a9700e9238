import warnings

import pytest
from mock_gpu import MockDriver
from triton import knobs
from triton.runtime import driver

import gfxlens


@pytest.fixture(autouse=True)
def no_unexpected_warning():
    with warnings.catch_warnings():
        warnings.simplefilter("error", gfxlens.GfxlensWarning)
        yield


@pytest.fixture
def triton_cache(tmp_path, monkeypatch):
    """An empty cache, and no hook left behind."""
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("TRITON_DEFAULT_FP_FUSION", "1")
    monkeypatch.setattr(knobs.runtime, "add_stages_inspection_hook", None)
    return tmp_path / "cache"


@pytest.fixture
def gpu(triton_cache, monkeypatch):
    """The active driver. Its `target` is gfx942 unless a test changes it."""
    mock = MockDriver()
    monkeypatch.setattr(driver, "_active", mock)
    return mock
