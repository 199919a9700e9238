"""The examples of docs/python.md and docs/sweep.md run."""

import doctest
import os
import re
import runpy
import shlex
import sys

import triton
import triton.language as tl
from support import ROOT, output_of

import gfxlens.triton


def examples(language, page="python.md"):
    manual = (ROOT / "docs" / page).read_text()
    return "\n".join(re.findall(rf"^```{language}\n(.*?)^```", manual, re.MULTILINE | re.DOTALL))


def test_the_console_examples_print_what_is_shown(monkeypatch):
    monkeypatch.chdir(ROOT)
    test = doctest.DocTestParser().get_doctest(examples("pycon"), {}, "python.md", None, 0)
    failed, attempted = doctest.DocTestRunner().run(test)
    assert (failed, attempted > 0) == (0, True)


def test_the_triton_examples_run(gpu, tmp_path, capsys):
    # Triton reads a kernel's source from its file.
    (tmp_path / "manual.py").write_text(examples("python"))
    assert len(runpy.run_path(tmp_path / "manual.py")["kernels"]) == 2
    assert capsys.readouterr().out.endswith("\nclean\n")


def test_the_commands_of_the_sweep_run(triton_cache):
    def printed_by(line):
        words = shlex.split(line.replace("\\\n", "").removeprefix("$ python -m "))
        environment = os.environ | {"XDG_CACHE_HOME": str(triton_cache)}
        return output_of(sys.executable, "-m", *words, cwd=ROOT, env=environment)

    line, shown = re.split(r"(?<!\\)\n", examples("console", "sweep.md"), maxsplit=1)
    assert printed_by(line).startswith(shown.removesuffix("...\n"))
    assert "Measure the 5 with a *" in printed_by(examples("sh", "sweep.md"))


def test_the_python_examples_of_the_sweep_run(gpu):
    names = runpy.run_path(ROOT / "samples/gemm.py") | {"gfxlens": gfxlens}
    exec(examples("python", "sweep.md"), names)
    assert len(names["worth_measuring"]) == 4
    names["tuned"][(64,)](*[triton.MockTensor(tl.float16)] * 3, 512, 512, 512)
    assert len(names["tuned"].configs_timings) == 5
