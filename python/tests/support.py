"""The fixtures' folders, and ways to run the command."""

import json
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FORMATS = ROOT / "tests/data/formats"
REPORTS = ROOT / "tests/data/reports"
CACHE = ROOT / "samples/triton-cache"
LISTING = FORMATS / "triton/gfx1250/tile_dot.amdgcn"

SCRIPT = [str(Path(sysconfig.get_path("scripts")) / "gfxlens")]
MODULE = [sys.executable, "-m", "gfxlens"]

# Only what hangs takes this long.
PATIENCE_SECONDS = 120

LOOP = """\
.Lloop:
  v_wmma_f32_16x16x32_f16 v[0:7], v[16:23], v[24:31], v[0:7]
  v_wmma_f32_16x16x32_f16 v[8:15], v[16:23], v[24:31], v[8:15]
  v_add_f32 v40, v41, v42
  v_add_f32 v43, v41, v42
  v_add_f32 v44, v41, v42
  v_add_f32 v45, v41, v42
  v_add_f32 v46, v41, v42
  v_add_f32 v47, v41, v42
  s_add_co_i32 s0, s0, -1
  s_cmp_lg_u32 s0, 0
  s_cbranch_scc1 .Lloop
  s_endpgm
"""


def run(*command, timeout=PATIENCE_SECONDS, **options):
    return subprocess.run(
        command, capture_output=True, text=True, timeout=timeout, check=False, **options
    )


def output_of(*command, **options):
    done = run(*command, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def command_json(*arguments):
    """The exit code, and the JSON without its schema."""
    done = run(*SCRIPT, *arguments, "--format", "json")
    fields = json.loads(done.stdout)
    del fields["schema"]
    return done.returncode, fields
