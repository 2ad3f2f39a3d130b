"""Tests that `tools/count_tests.py --strict` fails every skipped test but those that need a GPU."""

import subprocess
import sys

import pytest
from harness import ROOT


@pytest.mark.parametrize(
    ("suite", "flags", "code", "totals"),
    [
        ("test_slurm", [], 0, "1 passed, 0 failed, 1 skipped"),
        ("test_slurm", ["--strict"], 1, "1 passed, 1 failed, 0 skipped"),
        ("Gpu/KernelTest", ["--strict"], 0, "1 passed, 0 failed, 1 skipped"),
    ],
)
def test_a_strict_count_fails_any_skip_but_a_gpus(tmp_path, suite, flags, code, totals):
    report = tmp_path / "report.xml"
    skipped = f'<testcase classname="{suite}" name="b"><skipped/></testcase>'
    report.write_text(f'<testsuite><testcase name="a"/>{skipped}</testsuite>')
    command = [sys.executable, ROOT / "tools/count_tests.py", *flags, report]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stdout.splitlines()[-1]) == (code, totals)
