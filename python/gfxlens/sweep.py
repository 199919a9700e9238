"""`python -m gfxlens.sweep`: compares the configurations of a Triton kernel."""

import importlib.util
import sys

from ._functions import sweep

if __name__ != "__main__":
    # An import binds the package's `sweep` to what stands here, and that must stay the function.
    sys.modules[__name__] = sweep  # type: ignore[assignment]
elif importlib.util.find_spec("triton"):
    from .triton._sweep_command import main

    sys.exit(main())
else:
    print("error: this needs Triton; `gfxlens sweep` runs any other compiler", file=sys.stderr)
    sys.exit(2)
