"""gfxlens on Triton's kernels, in its autotuner and in its pipeline. Written for Triton 3.9."""

from ._hooks import CheckError, Hook, install_check_hook, install_schedule_hook
from ._kernels import analyse, source
from ._pruning import pruner

__all__ = [
    "CheckError",
    "Hook",
    "analyse",
    "install_check_hook",
    "install_schedule_hook",
    "pruner",
    "source",
]
