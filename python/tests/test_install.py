"""The package installs into a fresh environment, and works outside the checkout.

The builds are not optimised and share a target folder, to keep these tests short.
"""

import os
import shutil
import sys
import tarfile
import zipfile

import pytest
from support import CACHE, ROOT, output_of

import gfxlens

BUILD_SECONDS = 1200
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | {
    "CARGO_TARGET_DIR": str(ROOT / "target/install-tests"),
    "CARGO_INCREMENTAL": "0",
    "CARGO_PROFILE_DEV_OPT_LEVEL": "0",
    "CARGO_PROFILE_DEV_DEBUG": "false",
    "MATURIN_PEP517_ARGS": "--profile dev",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
}


def build(*command, cwd):
    return output_of(*command, cwd=cwd, env=ENVIRONMENT, timeout=BUILD_SECONDS)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a commit, so that what is not committed yet is tested too."""
    copy = tmp_path_factory.mktemp("repository") / "gfxlens"
    shutil.copytree(
        ROOT,
        copy,
        symlinks=True,
        ignore=lambda folder, _: (
            [".git", "target"] if folder in (str(ROOT), f"{ROOT}/fuzz") else []
        ),
    )
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in ["init", "add --all", "commit --no-gpg-sign --message=snapshot"]:
        build(*git, *step.split(), cwd=copy)
    return copy


def install_and_use(requirement, folder):
    build(sys.executable, "-m", "venv", "fresh", cwd=folder)
    programs = folder / "fresh/bin"
    build(programs / "pip", "install", "--no-cache-dir", requirement, cwd=folder)
    shutil.copytree(CACHE, folder / "cache")
    script = """
import gfxlens, importlib.resources as resources, sys
assert gfxlens.__file__.startswith(sys.prefix)
assert all((resources.files(gfxlens) / name).is_file() for name in ["py.typed", "_native.pyi"])
print([kernel["vgprs"] for kernel in gfxlens.scan("cache")])
print(gfxlens.occupancy("MI300X", vgprs=130)["waves_per_simd"], gfxlens.check("cache").verdict)
"""
    printed = build(programs / "python", "-c", script, cwd=folder)
    assert printed == "[258, 243, 224, 531]\n3.0 clean\n"
    for command in [[programs / "gfxlens"], [programs / "python", "-m", "gfxlens"]]:
        assert "4 kernels in 4 code objects" in build(*command, "scan", "cache", cwd=folder)


def test_a_wheel_that_is_built_from_the_sdist(repository, tmp_path):
    build(sys.executable, "-m", "maturin", "sdist", "--out", tmp_path, cwd=repository)
    [sdist] = tmp_path.glob("*.tar.gz")
    with tarfile.open(sdist) as archive:
        assert not [name for name in archive.getnames() if "/tests/data/" in name]
    # With the archive's fixed dates, cargo would take an earlier build for this one.
    build("tar", "--extract", "--touch", "--file", sdist, cwd=tmp_path)
    unpacked = tmp_path / sdist.name.removesuffix(".tar.gz")
    build(sys.executable, "-m", "pip", "wheel", "--no-cache-dir", unpacked, cwd=tmp_path)
    [wheel] = tmp_path.glob(f"gfxlens-{gfxlens.__version__}-cp310-abi3-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    assert {name.split("/")[0].split("-")[0] for name in names} == {"gfxlens"}
    assert "gfxlens/triton/__init__.py" in names
    assert any(name.endswith("licenses/NOTICE") for name in names)
    install_and_use(wheel, tmp_path)


def test_a_git_url(repository, tmp_path):
    install_and_use(f"git+{repository.as_uri()}", tmp_path)
