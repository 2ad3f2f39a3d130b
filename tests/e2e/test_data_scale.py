"""Preparing through kills and in parts, and training on a mix of data sets."""

import json
import os
import signal
import subprocess

import pytest
from harness import BIN, EXACT, Run, drover, drover_json, invented_text, snapshot
from waiting import wait_until


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Five files of 1 MB. Each has duplicates and an empty record, and one a huge document."""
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
    return lambda out, *flags: [
        *["prepare", corpus, "--tokenizer", data, "--shard-tokens=30000", "--out", out, *flags]
    ]


def start_and_freeze(arguments, out):
    """Returns a process that has been stopped after it saved its progress once more."""
    progress = out.with_name(out.name + ".partial") / "drover-part-0.progress"

    def saved():
        return progress.read_bytes()[:16] if progress.exists() else None

    before = saved()
    process = subprocess.Popen([BIN / "drover", *arguments, "--save-seconds=0", "--threads=1"])
    wait_until(lambda: saved() != before, "saved progress", pause=0.001)
    process.send_signal(signal.SIGSTOP)
    return process


@pytest.mark.parametrize("flags", [[], ["--deduplicate"]], ids=str)
def test_kills_change_nothing_and_never_leave_a_data_set(tmp_path, command, flags):
    whole, out = tmp_path / "whole", tmp_path / "out"
    expected = drover_json(*command(whole, *flags))
    for _ in range(3):
        with start_and_freeze(command(out, *flags), out) as process:
            try:
                refusal = drover(*command(out, *flags), code=2).stderr
            finally:
                process.kill()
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
    with start_and_freeze(command(out, "--heldout-fraction=0.5"), out) as process:
        process.kill()
    assert "starting again" in drover(*command(out)).stderr
    assert snapshot(out) == snapshot(tmp_path / "whole")


def test_a_late_refusal_keeps_the_work_for_the_remedy(tmp_path, command, corpus):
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


@pytest.fixture
def mix(tmp_path, data):
    """Three parts of `data` to one of a text that is a single word over and over."""
    (tmp_path / "chant").write_text(("Ba " * 40 + "\n\n") * 12)
    drover("prepare", tmp_path / "chant", "--tokenizer", data, "--out", tmp_path / "small")
    return {"mix": [{"path": str(data), "weight": 3}, {"path": str(tmp_path / "small")}]}


def mixed_run(folder, mix, **job):
    run = Run(folder, "", **job)
    run.job.write_text(run.job.read_text().replace("data:\n  path: ''", f"data: {json.dumps(mix)}"))
    return run


def test_a_mix_follows_its_weights_on_any_workers_and_through_a_restart(tmp_path, mix):
    run = mixed_run(tmp_path / "run", mix, **EXACT, schedule={"decay_power": 0})
    said = run.train("phases.0.global_batch=20", "phases.0.steps=2", workers=3).stderr
    assert f"25% from {tmp_path / 'small'}" in said
    run.train("phases.0.global_batch=20", workers=2)
    run.assert_same_as_unbroken()
    assert run.metrics("eval")

    examples = drover_json("inspect", run.dir, "--step", 4, "--examples", 20)["examples"]
    words = [example["text"].split() for example in examples]
    assert sum(each.count("ba") > 0.5 * len(each) for each in words) == 5
    refusal = run.train("phases.0.global_batch=20", "data.mix.0.weight=1", code=2).stderr
    assert "data.mix.0.weight is 1, but this run was trained with 3" in refusal
    assert str(tmp_path) not in (run.export() / "README.md").read_text()


def test_a_mix_needs_one_vocabulary_and_no_path_beside_it(tmp_path, mix, data):
    run = mixed_run(tmp_path / "run", mix)
    assert "exclude each other" in run.train(f"data.path={data}", code=2).stderr
    flags = ["--tokenizer", data, "--strip-accents", "--out", tmp_path / "other"]
    drover("prepare", tmp_path / "chant", *flags)
    refusal = run.train(f"data.mix.1.path={tmp_path / 'other'}", code=2).stderr
    assert "other has another vocabulary than" in refusal
