"""Tests that `drover prepare` resumes after a kill, and can be split into parts."""

import contextlib
import json
import os
import signal
import subprocess

import pytest
from harness import BIN, drover, drover_json, invented_text, snapshot
from waiting import wait_until


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Returns a folder of five 1 MB JSONL files.

    Each has duplicates and an empty record, and one has a huge document.
    """
    folder = tmp_path_factory.mktemp("corpus")
    for number in range(5):
        documents = invented_text(2500, seed=number).split("\n\n")
        if number == 1:
            documents[100:] = ["\n".join(documents[100:])]
        records = [json.dumps({"text": text}) for text in [*documents, "", *documents[:9]]]
        (folder / f"{number}.jsonl").write_text("\n".join(records))
    return folder


@pytest.fixture
def command(corpus, data):
    start = ["prepare", corpus, "--tokenizer", data, "--shard-tokens=30000"]
    return lambda out, *flags: [*start, "--out", out, *flags]


@contextlib.contextmanager
def interrupted(arguments, out):
    """Starts the command, suspends it once it has saved new progress, and kills it on exit."""
    progress = out.with_name(out.name + ".partial") / "drover-part-0.progress"

    def saved():
        return progress.read_bytes()[:16] if progress.exists() else None

    before = saved()
    command = [BIN / "drover", *arguments, "--save-seconds=0", "--threads=1"]
    with subprocess.Popen(command) as process:
        try:
            wait_until(lambda: saved() != before, "saved progress", pause=0.001)
            process.send_signal(signal.SIGSTOP)
            yield
        finally:
            process.kill()


@pytest.mark.parametrize("flags", [[], ["--deduplicate"]], ids=str)
def test_kills_change_nothing_and_never_leave_a_data_set(tmp_path, command, flags):
    whole, out = tmp_path / "whole", tmp_path / "out"
    expected = drover_json(*command(whole, *flags))
    for _ in range(3):
        with interrupted(command(out, *flags), out):
            refusal = drover(*command(out, *flags), code=2).stderr
        assert "another `drover prepare` is writing" in refusal
        assert not out.exists()
        drover("inspect", tmp_path / "out.partial", code=2)
    result = drover(*command(out, *flags, "--threads=3", "--json"))
    assert "going on from the" in result.stderr
    assert json.loads(result.stdout) == expected
    assert snapshot(out) == snapshot(whole)
    assert sorted(tmp_path.iterdir()) == [out, whole]


def test_saved_work_of_other_settings_is_not_used(tmp_path, command):
    drover(*command(tmp_path / "whole"))
    out = tmp_path / "out"
    with interrupted(command(out, "--heldout-fraction=0.5"), out):
        pass
    assert "starting again" in drover(*command(out)).stderr
    assert snapshot(out) == snapshot(tmp_path / "whole")


def test_a_late_error_keeps_the_progress_for_a_corrected_command(tmp_path, command, corpus):
    (tmp_path / "last.jsonl").write_text('{"text": "Ba be."}\n{"text": \n')

    def with_bad_end(out, *flags):
        name, _, *rest = command(tmp_path / out, "--save-seconds=0", *flags)
        return [name, corpus, tmp_path / "last.jsonl", *rest]

    assert "the work so far is kept" in drover(*with_bad_end("out"), code=2).stderr
    assert "going on from" in drover(*with_bad_end("out", "--skip-bad")).stderr
    drover(*with_bad_end("whole", "--skip-bad"))
    assert snapshot(tmp_path / "out") == snapshot(tmp_path / "whole")


@pytest.mark.parametrize(("parts", "flags"), [(3, []), (7, []), (2, ["--deduplicate"])], ids=str)
def test_parts_in_any_order_form_one_data_set_with_all_the_text(tmp_path, command, parts, flags):
    flags = [*flags, "--heldout-fraction=0"]
    expected = drover_json(*command(tmp_path / "whole", *flags))
    out = tmp_path / "out"
    for part in reversed(range(parts)):
        assert not out.exists()
        variables = os.environ | {"SLURM_ARRAY_TASK_ID": str(part)}
        printed = drover(*command(out, *flags, "--parts", parts, "--json"), env=variables).stdout
    for key in ["documents", "sentences", "tokens", "files", "dropped"]:
        assert json.loads(printed)[key] == expected[key]
    counts = [(folder / "token_counts.bin").read_bytes() for folder in [out, tmp_path / "whole"]]
    assert counts[0] == counts[1]
    assert drover_json("inspect", out)["tokens"] == expected["tokens"]
    assert "give --part from 0 to 2" in drover(*command(out, "--parts=3"), code=2).stderr
