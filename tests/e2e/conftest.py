import os
import tempfile
from pathlib import Path

import pytest
from harness import BIN, Run, drover, invented_text
from two_nodes import Cluster, obstacle


def pytest_configure():
    """Inside an allocation, Drover would otherwise spread the tests' workers over its nodes."""
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        del os.environ[name]


@pytest.fixture(scope="session")
def text(tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "text.txt"
    path.write_text(invented_text(200))
    return path


@pytest.fixture(scope="session")
def data(tmp_path_factory, text):
    """A small data set of several shards, with a vocabulary of 120 pieces."""
    folder = tmp_path_factory.mktemp("data")
    drover("vocab", text, "--size", 120, "--out", folder / "vocab")
    options = ["--shard-tokens", 3000, "--heldout-fraction", 0.1]
    drover("prepare", text, "--tokenizer", folder / "vocab", "--out", folder / "data", *options)
    return folder / "data"


@pytest.fixture
def new_run(tmp_path, data):
    return lambda name="run", **job: Run(tmp_path / name, data, **job)


@pytest.fixture
def cluster():
    if problem := obstacle():
        pytest.skip(problem)
    # Sockets go in it, so its path must be short.
    with (
        tempfile.TemporaryDirectory(prefix="slurm-") as folder,
        Cluster(Path(folder), BIN / "drover") as started,
    ):
        yield started


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keeps each file's tests on one pytest worker, so that they share fixtures. The Slurm tests
    mostly wait, so they are spread over all workers."""
    for item in items:
        if "cluster" not in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group(item.path.stem))
    # The longest tests start first. The demo needs every core, so it comes last.
    turns = {"test_tokenizers": 1, "test_demo": 3}
    items.sort(
        key=lambda item: 0 if "cluster" in item.fixturenames else turns.get(item.path.stem, 2)
    )
