"""The real libraries of libraries.toml: downloaded, checked and unpacked into a cache."""

import argparse
import fcntl
import hashlib
import os
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

TOOLS = Path(__file__).resolve().parent
CACHE = Path(os.environ.get("GFXLENS_TEST_CACHE", Path.home() / ".cache" / "gfxlens-tests"))


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Tests that run side by side ask for the same library."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_name(f"{path.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@dataclass(frozen=True)
class Library:
    name: str
    requirement: str
    download_sha256: str
    kernels: int
    table_sha256: str
    platform: str | None = None

    @property
    def is_wheel(self) -> bool:
        return self.platform is not None

    def package(self) -> Path:
        """The wheel or Debian package, downloaded if it is not in the cache."""
        path = CACHE / "libraries" / f"{self.name}.{'whl' if self.is_wheel else 'deb'}"
        with locked(path), tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            if path.exists():
                return path
            subprocess.run(self._download_command(), cwd=scratch, check=True, stdout=sys.stderr)
            (download,) = Path(scratch).iterdir()
            if hashlib.sha256(download.read_bytes()).hexdigest() != self.download_sha256:
                raise SystemExit(f"{download.name} is not the file that libraries.toml describes")
            download.rename(path)
        return path

    def folder(self) -> Path:
        """The unpacked package."""
        package = self.package()
        path = package.with_suffix("")
        with locked(path), tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            if path.exists():
                return path
            unpacked = Path(scratch) / "unpacked"
            if self.is_wheel:
                with zipfile.ZipFile(package) as wheel:
                    wheel.extractall(unpacked)
            else:
                subprocess.run(["dpkg-deb", "-x", package, unpacked], check=True)
            unpacked.rename(path)
        return path

    def _download_command(self) -> list[str]:
        if self.platform is None:
            return ["apt-get", "download", "--quiet", self.requirement]
        pip = [
            sys.executable,
            "-m",
            "pip",
            "download",
            "--quiet",
            "--no-deps",
            "--only-binary=:all:",
        ]
        return [*pip, "--python-version=3.12", f"--platform={self.platform}", self.requirement]


LIBRARIES = {
    name: Library(name, **fields)
    for name, fields in tomllib.loads((TOOLS / "libraries.toml").read_text()).items()
}


def parse_arguments(description: str | None) -> tuple[Path, list[Library]]:
    """The binary to run and the libraries to run it on, from the command line."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(LIBRARIES)}; by default all")
    parser.add_argument("--gfxlens", type=Path, default=TOOLS.parent / "target/release/gfxlens")
    arguments = parser.parse_args()
    for name in arguments.names:
        if name not in LIBRARIES:
            parser.error(f"unknown library {name}")
    if not arguments.gfxlens.is_file():
        parser.error(f"{arguments.gfxlens} is missing; run cargo build --release")
    return arguments.gfxlens.resolve(), [LIBRARIES[name] for name in arguments.names or LIBRARIES]
