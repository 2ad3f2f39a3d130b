"""Tests the output folders of `vocab`, `prepare` and `export`: creation, modes and cleanup."""

import os
import shutil
import signal
import stat
import subprocess

import pytest
from harness import BIN, ROOT, drover
from waiting import wait_until


@pytest.fixture
def commands(data):
    return lambda text: {
        "vocab": ["vocab", text, "--size", 120],
        "prepare": ["prepare", text, "--tokenizer", data, "--heldout-fraction", 0.1],
        "export": ["export", ROOT / "tests/stored/1.0.0/export"],
    }


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def names(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


def modes(folder):
    return {stat.S_IMODE(path.stat().st_mode) for path in [folder, *folder.rglob("*")]}


@pytest.mark.parametrize("name", ["vocab", "prepare", "export"])
def test_an_empty_folder_is_filled_and_not_replaced(tmp_path, commands, text, name):
    """The folder must keep its inode, because it may be a mount point or a shell's directory."""
    drover(*commands(text)[name], "--out", tmp_path / "new")
    out = tmp_path / "parent/out"
    out.mkdir(parents=True, mode=0o710)
    before, parent_before = out.stat(), out.parent.stat()
    drover(*commands(text)[name], "--out", ".", cwd=out)
    assert (out.stat().st_ino, out.stat().st_mode) == (before.st_ino, before.st_mode)
    assert out.parent.stat().st_mtime_ns == parent_before.st_mtime_ns
    assert names(out) == names(tmp_path / "new")


@pytest.mark.parametrize("name", ["vocab", "prepare", "export"])
def test_a_mount_point_is_filled(tmp_path, commands, text, name):
    if subprocess.run(["unshare", "--mount", "true"], check=False).returncode != 0:
        pytest.skip("mounting needs root")
    volume, out = tmp_path / "volume", tmp_path / "out"
    volume.mkdir()
    out.mkdir()
    in_container = ["unshare", "--mount", "sh", "-c", 'mount --bind volume out && exec "$@"', "sh"]
    command = [BIN / "drover", *map(str, commands(text)[name]), "--out", out]
    subprocess.run([*in_container, *command], cwd=tmp_path, check=True)
    drover(*commands(text)[name], "--out", tmp_path / "new")
    assert (names(volume), names(out)) == (names(tmp_path / "new"), [])


@pytest.mark.parametrize("name", ["vocab", "prepare"])
def test_output_is_no_more_readable_than_the_text(tmp_path, text, name):
    own, vocabulary = tmp_path / "text", tmp_path / "vocab.txt"
    shutil.copy(text, own)
    vocabulary.write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\n")
    flags = {"vocab": ["--size=120"], "prepare": ["--tokenizer", vocabulary, "--max-unknown=1"]}

    def modes_of(out, source, **options):
        drover(name, source, *flags[name], "--out", tmp_path / out, **options)
        return modes(tmp_path / out)

    assert modes_of("public", own) == {0o755, 0o644}
    assert modes_of("piped", "-", input=own.read_text()) == {0o700, 0o600}
    if name == "prepare":
        vocabulary.chmod(0o640)
        assert modes_of("by-vocabulary", own) == {0o750, 0o640}
    own.chmod(0o600)
    assert modes_of("private", own) == {0o700, 0o600}


def test_the_demo_is_no_more_readable_than_its_text(tmp_path, text):
    own, out = tmp_path / "text", tmp_path / "demo"
    shutil.copy(text, own)
    own.chmod(0o600)
    with subprocess.Popen([BIN / "drover", "demo", own, "--out", out]) as process:
        wait_until(out.exists, "the demo's folder", pause=0.001)
        process.kill()
    assert modes(out) <= {0o700, 0o600}


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_command_leaves_nothing_behind(tmp_path, commands, text, how, exists):
    out = tmp_path / "out"
    if exists:
        out.mkdir()
    (tmp_path / "out.partial-1").mkdir()
    (tmp_path / "out.partial-1/mine").touch()
    before = names(tmp_path)
    with subprocess.Popen(
        [BIN / "drover", "vocab", "-", "--out", out],
        stdin=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        wait_until(lambda: len(names(tmp_path)) == len(before) + 2, "staging", pause=0.005)
        process.send_signal(how)
        assert process.wait(timeout=30) == -how
    if how == signal.SIGKILL:
        drover(*commands(text)["export"], "--out", out)
        assert sorted(path.name for path in tmp_path.iterdir()) == ["out", "out.partial-1"]
        assert not list(out.glob(".*"))
    else:
        assert names(tmp_path) == before
    assert (tmp_path / "out.partial-1/mine").exists()
