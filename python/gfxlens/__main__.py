"""`python -m gfxlens`."""

import sys

from ._command import main_as_module

if __name__ == "__main__":
    sys.exit(main_as_module())
