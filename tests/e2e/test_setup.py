"""How the scripts find an installer, with stand-ins that only record how they were called."""

import shutil
import subprocess

import pytest
from harness import ROOT

UTILITIES = "bash cat chmod cut dirname flock grep mkdir mv realpath rm sha256sum tail touch uname"
RECORDER = """#!/bin/bash
echo "$@" >>"$DROVER_CACHE/calls"
mkdir -p "$4"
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


def install(path, **variables):
    script = 'set -e; source "$0"; environment "$device"'
    environment = {"PATH": str(path), "DROVER_CACHE": path.parent / "my cache"} | variables
    command = ["bash", "-c", script, ROOT / "tools/env/env.sh"]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("installer", ["micromamba", "mamba", "conda"])
def test_any_installer_is_used_once_for_the_chosen_device(bare_path, installer):
    add_program(bare_path, installer, RECORDER)
    for device in ["cpu", "cuda", "cuda"]:
        assert f"/my cache/env/{device}-" in install(bare_path, DROVER_DEVICE=device).stdout
    cpu, cuda = (bare_path.parent / "my cache/calls").read_text().splitlines()
    assert "libtorch=2.10.0=cpu" in cpu
    assert "nccl=" in cuda


def test_without_an_installer_micromamba_is_fetched_or_the_user_is_told_how(bare_path):
    add_program(bare_path, "curl", "#!/bin/bash\nexit 6\n")
    offline = install(bare_path)
    assert offline.returncode == 1
    assert "micromamba-linux-64\nthen save it here as" in offline.stderr

    download = f"#!/bin/bash\ncat >\"${{@: -2:1}}\" <<'END'\n{RECORDER}END\n"
    add_program(bare_path, "curl", download)
    assert install(bare_path).returncode == 0
    assert (bare_path.parent / "my cache/calls").read_text().startswith("create --yes")


def test_a_failed_installation_is_not_taken_for_a_finished_one(bare_path):
    add_program(bare_path, "conda", RECORDER + "echo disk full; exit 1\n")
    for _ in range(2):
        assert "disk full" in install(bare_path).stderr


def test_an_unknown_device_is_refused(bare_path):
    assert install(bare_path, DROVER_DEVICE="gpu").returncode == 2
