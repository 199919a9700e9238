"""A `CompiledKernel` as an input."""

import io
import json
import zipfile

import triton
from triton.compiler import CompiledKernel

from .._errors import GfxlensError
from .._functions import scan
from ..records import Kernel

_LAUNCH_KEYS = ["name", "hash", "shared", "num_warps", "num_stages", "num_ctas", "waves_per_eu"]
_LAUNCH_KEYS += ["matrix_instr_nonkdim", "kpack"]


def source(kernel: CompiledKernel, /) -> bytes:
    """The kernel's code together with its launch, as an input for any function but `schedule`.

    `kernel.asm["hsaco"]` alone lacks the dynamic LDS, and so can overstate the occupancy.
    """
    if not hasattr(kernel, "asm"):
        raise TypeError(
            f"kernel must be a CompiledKernel, not {type(kernel).__name__}; "
            "a launch, warmup() and triton.compile() each return one"
        )
    if "hsaco" not in kernel.asm:
        backend = kernel.metadata.target.backend
        raise GfxlensError(f"{kernel.name}: it was compiled for {backend}, not for an AMD GPU")
    launch = {key: getattr(kernel.metadata, key, None) for key in _LAUNCH_KEYS}
    launch["triton_version"] = triton.__version__
    # A folder of Triton's cache, packed in memory: the one on disk may be gone by now.
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(zipfile.ZipInfo(f"{kernel.name}.hsaco"), kernel.asm["hsaco"])
        archive.writestr(zipfile.ZipInfo(f"{kernel.name}.json"), json.dumps(launch))
        if "ttir" in kernel.asm:
            archive.writestr(zipfile.ZipInfo(f"{kernel.name}.ttir"), kernel.asm["ttir"])
    return packed.getvalue()


def analyse(kernel: CompiledKernel, /) -> Kernel:
    """The kernel's record of `scan`, with its dynamic LDS. The kernel is not loaded."""
    return scan(source(kernel), jobs=1)[0]
