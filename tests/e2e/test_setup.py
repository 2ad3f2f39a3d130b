"""Tests how the setup scripts find an installer and libraries, using fakes that log their calls."""

import hashlib
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import ROOT

UTILITIES = (
    "bash cat chmod cut dirname flock grep mkdir mv realpath rm sed sha256sum tail touch uname"
)
RECORDER = """#!/bin/bash
echo "$@" >>"$DROVER_CACHE/calls"
mkdir -p "$4/include" && touch "$4/include/nccl.h"
"""


@pytest.fixture
def bare_path(tmp_path):
    folder = tmp_path / "bin"
    folder.mkdir()
    for name in UTILITIES.split():
        (folder / name).symlink_to(shutil.which(name))
    return folder


def add_program(folder, name, script):
    (folder / name).write_text(script)
    (folder / name).chmod(0o755)


def install(path, setting="", **variables):
    script = f'set -e; source "$0"\n{setting}\nlocate_libraries; echo "$torch $nccl $mpi"'
    environment = {"PATH": str(path), "DROVER_CACHE": path.parent / "cache"} | variables
    command = ["bash", "-c", script, ROOT / "tools/env/variant.sh"]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("installer", ["micromamba", "mamba", "conda"])
def test_any_installer_is_used_once_for_the_chosen_device(bare_path, installer):
    add_program(bare_path, installer, RECORDER)
    for device in ["cpu", "cuda", "cuda"]:
        assert f"/cache/env/torch-{device}" in install(bare_path, DROVER_DEVICE=device).stdout
    cpu, mpi, cuda, nvcc = (bare_path.parent / "cache/calls").read_text().splitlines()
    assert "libtorch=2.10.0=cpu" in cpu
    assert "openmpi=" in mpi
    assert "nccl=" in cuda
    assert "cuda-version=13" in nvcc


def test_two_environments_never_unpack_into_the_package_cache_at_once(bare_path):
    busy = '"$DROVER_CACHE/unpacking"'
    alone = f"mkdir {busy} || exit\n{shutil.which('sleep')} 0.2\nrm -r {busy}\n"
    add_program(bare_path, "micromamba", RECORDER + alone)
    with ThreadPoolExecutor() as pool:
        runs = pool.map(lambda device: install(bare_path, DROVER_DEVICE=device), ["cpu", "cuda"])
    assert [run.returncode for run in runs] == [0, 0]


def site_torch(folder, minor, cuda):
    files = {
        "include/torch/headeronly/version.h": "#define TORCH_VERSION_MAJOR 2\n"
        f"#define TORCH_VERSION_MINOR {minor}\n",
        "lib/libtorch_cpu.so": "",
        "lib/libc10_cuda.so": f"\0libcudart.so.{cuda}\0",
        "../nvidia/nccl/include/nccl.h": "",
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def test_a_sites_torch_brings_its_own_nccl_and_chooses_the_compiler(bare_path, tmp_path):
    add_program(bare_path, "conda", RECORDER)
    torch = site_torch(tmp_path / "site/torch", minor=11, cuda=12)
    found = install(bare_path, DROVER_DEVICE="cuda", DROVER_TORCH=torch).stdout
    assert found.startswith(f"{torch} {tmp_path}/site/nvidia/nccl ")
    calls = (bare_path.parent / "cache/calls").read_text()
    assert "cuda-version=12" in calls
    assert "libtorch" not in calls


def test_unfit_site_libraries_are_refused_by_name(bare_path, tmp_path):
    add_program(bare_path, "conda", RECORDER)
    for variables, cause in [
        ({"DROVER_TORCH": site_torch(tmp_path / "old", minor=9, cuda=12)}, "is PyTorch 2.9,"),
        ({"DROVER_TORCH": site_torch(tmp_path / "11", minor=10, cuda=11)}, "CUDA 12 or 13"),
        ({"DROVER_TORCH": tmp_path}, "DROVER_TORCH is"),
        ({"DROVER_NCCL": tmp_path}, "has no include/nccl.h"),
        ({"DROVER_MPI": tmp_path}, "Open MPI 4 or 5"),
        ({"DROVER_CUDA": "11"}, "Set it to 12 or 13"),
    ]:
        refused = install(bare_path, DROVER_DEVICE="cuda", **variables)
        assert (refused.returncode, cause in refused.stderr) == (2, True), refused.stderr


def test_without_an_installer_a_pinned_micromamba_is_fetched_or_the_user_is_told_how(bare_path):
    add_program(bare_path, "curl", "#!/bin/bash\nexit 6\n")
    offline = install(bare_path)
    assert offline.returncode == 1
    assert "micromamba-linux-64\nthen save it here as" in offline.stderr

    download = f"#!/bin/bash\ncat >\"${{@: -2:1}}\" <<'END'\n{RECORDER}END\n"
    add_program(bare_path, "curl", download)
    tampered = install(bare_path)
    assert (tampered.returncode, "its SHA-256 should be" in tampered.stderr) == (1, True)
    assert not (bare_path.parent / "cache/calls").exists()

    pin = f"micromamba_sha256={hashlib.sha256(RECORDER.encode()).hexdigest()}"
    assert install(bare_path, pin).returncode == 0
    assert (bare_path.parent / "cache/calls").read_text().startswith("create --yes")


def test_a_failed_installation_is_not_taken_for_a_finished_one(bare_path):
    add_program(bare_path, "conda", RECORDER + "echo disk full; exit 1\n")
    for _ in range(2):
        assert "disk full" in install(bare_path).stderr


def test_an_unknown_device_is_refused(bare_path):
    assert install(bare_path, DROVER_DEVICE="gpu").returncode == 2


def test_a_cache_that_the_compilers_cannot_run_from_is_refused_before_any_download(bare_path):
    refused = install(bare_path, DROVER_CACHE=bare_path.parent / "my cache")
    assert (refused.returncode, "Set DROVER_CACHE" in refused.stderr) == (2, True)
    assert not (bare_path.parent / "my cache").exists()


@pytest.mark.parametrize("code", [0, 1])
def test_a_build_shows_one_line_and_names_its_log_if_it_fails(tmp_path, code):
    shutil.copy(ROOT / "drover", tmp_path)
    shutil.copytree(ROOT / "tools/env", tmp_path / "tools/env")
    output = "echo '[3 / 1,200] Compiling a.cc'; echo 'a.cc:1: error: no such thing'"
    add_program(tmp_path / "tools", "bazel", f"#!/bin/bash\n{{ {output}; }} >&2; exit {code}\n")
    (tmp_path / "build/cpu/bin").mkdir(parents=True)
    add_program(tmp_path / "build/cpu/bin", "drover", "#!/bin/bash\necho ran\n")
    environment = {"PATH": os.environ["PATH"], "HOME": tmp_path, "DROVER_DEVICE": "cpu"}
    result = subprocess.run(tmp_path / "drover", env=environment, capture_output=True, text=True)

    log = tmp_path / "build/cpu.log"
    assert "Compiling a.cc" in log.read_text()
    assert (result.returncode, result.stdout) == (code, "" if code else "ran\n")
    if code:
        assert "no such thing" in result.stderr
        assert str(log) in result.stderr.splitlines()[-1]
    else:
        assert len(result.stderr.splitlines()) == 1
