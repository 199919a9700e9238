"""gfxlens on Triton's kernels, in its autotuner and in its pipeline.

It needs Triton 3.3 or later, and the hooks need 3.7.
"""

from ._hooks import CheckError, Hook, install_check_hook, install_schedule_hook
from ._kernels import analyse, source
from ._offline import Tensor, compile
from ._pruning import pruner
from ._sweeping import read_shortlist, shortlist, sweep

__all__ = [
    "CheckError",
    "Hook",
    "Tensor",
    "analyse",
    "compile",
    "install_check_hook",
    "install_schedule_hook",
    "pruner",
    "read_shortlist",
    "shortlist",
    "source",
    "sweep",
]
