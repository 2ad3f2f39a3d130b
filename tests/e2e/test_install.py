"""Tests that an installed or packaged Drover works without the checkout and the cache."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from harness import BIN, ROOT, TINY_MODEL, drover, invented_text
from two_nodes import Cluster, obstacle

CACHE = Path(os.environ["DROVER_PREFIX"]).parents[1]
BRIEF = [f"model.{key}={value}" for key, value in TINY_MODEL.items()]
BRIEF += ["phases.0={steps: 3, length: 16, global_batch: 4, warmup_steps: 1}", "device=cpu"]


def tool(name, *arguments, code=0):
    command = [ROOT / "tools" / name, *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == code, result.stderr
    return result


def run_isolated(program, *arguments, cwd):
    """Runs a program in a minimal environment, with the cache hidden if mounts are allowed."""
    hide = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', CACHE]
    may_hide = subprocess.run([*hide, "true"], capture_output=True, check=False).returncode == 0
    command = [*(hide if may_hide else []), program, *map(str, arguments)]
    variables = {"PATH": "/usr/bin:/bin", "HOME": cwd, "OMP_WAIT_POLICY": "passive"}
    result = subprocess.run(command, cwd=cwd, env=variables, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("install") / "my prefix"
    assert "export PATH=" in tool("install", prefix).stderr
    return prefix


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    archive = Path(tool("package", folder / "drover.tar").stdout.strip())
    subprocess.check_call(["tar", "-xf", archive, "-C", folder])
    archive.unlink()
    (top,) = folder.iterdir()
    return top


def test_the_installed_command_goes_from_text_to_a_model(installed, tmp_path):
    (tmp_path / "text").write_text(invented_text(100))
    for command in [
        ["vocab", "text", "--size", 120, "--out", "vocab"],
        ["prepare", "text", "--tokenizer", "vocab", "--out", "data"],
        ["train", "albert-base", "--run-dir", "run", "--workers", 2, "data.path=data", *BRIEF],
        ["export", "run", "--out", "model"],
        ["fill-mask", "model", "ba [MASK] ko"],
    ]:
        result = run_isolated(installed / "bin/drover", *command, cwd=tmp_path)
    assert "[MASK]" in result.stdout
    assert (installed / "share/bash-completion/completions/drover").exists()


def test_no_library_is_loaded_from_the_cache_and_each_has_a_licence(unpacked):
    programs = [*unpacked.glob("libexec/drover*"), *unpacked.glob("bin/*")]
    loaded = subprocess.check_output(["ldd", *filter(Path.is_file, programs)], text=True)
    assert "libtorch_cpu.so" in loaded
    assert str(CACHE) not in loaded
    assert "not found" not in loaded
    listed = [line.split() for line in (unpacked / "licences/LIST.txt").read_text().splitlines()]
    assert {"libtorch", "openmpi", "libgrpc", "plotly", "perl"} <= {words[0] for words in listed}
    assert [words for words in listed if len(words) < 3] == []


@pytest.fixture(scope="module")
def site_libraries(tmp_path_factory):
    """Builds a site's network libraries, and `nccl.so`, which loads them as NCCL does."""
    site = tmp_path_factory.mktemp("site")

    def build(name, source, *flags):
        compiler = Path(os.environ["DROVER_PREFIX"]) / "bin/x86_64-conda-linux-gnu-gcc"
        command = [compiler, "-shared", "-fPIC", "-o", name, "-xc", "-", "-xnone", *flags]
        subprocess.run(command, input=source, cwd=site, text=True, check=True)

    (site / "versions").write_text("FABRIC_1.0 { global: fi_version; };")
    build("libfabric.so.1", "int fi_version() { return 77; }", "-Wl,--version-script,versions")
    build("libibverbs.so.1", "int made_by_site;")
    build("plug-in.so", "int fi_version(); int ask() { return fi_version(); }", "libfabric.so.1")
    build(
        "nccl.so",
        r"""
        #include <dlfcn.h>
        #include <stdio.h>
        __attribute__((constructor)) void load() {
          void* verbs = dlopen("libibverbs.so.1", RTLD_NOW);
          int (*ask)() = dlsym(dlopen("plug-in.so", RTLD_NOW), "ask");
          fprintf(stderr, "verbs %d, fabric %d\n", !!dlsym(verbs, "made_by_site"), ask());
        }""",
        "-ldl",
    )
    return site


def test_nccl_gets_the_sites_network_libraries(unpacked, site_libraries):
    variables = {"LD_LIBRARY_PATH": site_libraries, "LD_PRELOAD": site_libraries / "nccl.so"}
    for worker in [unpacked / "libexec/drover-worker", BIN / "drover-worker"]:
        result = subprocess.run([worker], env=variables, capture_output=True, text=True)
        assert "verbs 1, fabric 77\n" in result.stderr, worker


@pytest.mark.parametrize("launcher", ["srun", "mpirun"])
def test_the_archive_runs_a_job_on_two_nodes(unpacked, tmp_path_factory, data, launcher):
    if problem := obstacle():
        pytest.skip(problem)
    folder = tmp_path_factory.mktemp("slurm")
    run = folder / "a run"
    with Cluster(folder, unpacked / "drover") as cluster:
        flags = ["--run-dir", run, "--nodes", 2, "--time", 10, "--launcher", launcher]
        cluster.drover("submit", "albert-base", *flags, f"data.path={data}", *BRIEF)
        assert "finished" in cluster.drover("status", run, "--watch").stdout
    log = "".join(path.read_text() for path in run.glob("logs/*.log"))
    assert f"2 workers on n1,n2 through {launcher}" in log


def test_another_program_of_that_name_is_not_replaced(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/drover").write_text("mine")
    assert "is not from tools/install" in tool("install", tmp_path, code=2).stderr
    assert (tmp_path / "bin/drover").read_text() == "mine"


def test_the_version_names_the_libraries():
    version = drover("--version").stdout
    assert re.match(r"drover \d+\.\d+\.\d+ \((cpu|cuda)\)\n", version)
    for library in ["LibTorch", "Open MPI", "gRPC", "SentencePiece"]:
        assert re.search(rf"^{library} \d+\.\d+\.\d+$", version, re.MULTILINE)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("fi", ["finetune", "fill-mask"]),
        ("train --run", ["--run-dir"]),
        ("train bert-", ["bert-base", "bert-base-fast", "bert-large"]),
        ("finetune x --task sq", ["squad", "squad2"]),
        ("submit --time 5 --command prepare --tok", ["--tokenizer"]),
    ],
)
def test_bash_completes(line, expected):
    script = f'source <("$0" completion); COMP_WORDS=(drover {line}); '
    script += f'COMP_CWORD={len(line.split())}; _drover; echo "${{COMPREPLY[@]}}"'
    words = subprocess.check_output(["bash", "-c", script, BIN / "drover"], text=True).split()
    assert words == expected
