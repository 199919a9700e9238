"""The examples of docs/python.md run."""

import doctest
import re
import runpy

from support import ROOT


def examples(language):
    manual = (ROOT / "docs/python.md").read_text()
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
