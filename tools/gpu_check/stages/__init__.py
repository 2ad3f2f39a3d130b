"""Lists the check's stages. Each is a module here with a function `run(Settings, Recorder)`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Stage:
    """A stage's module name, its line of help, and its time limit."""

    module: str
    summary: str
    seconds: int  # The runner kills the stage after this many seconds.
    is_default: bool = True


STAGES = {
    "doctor": Stage("doctor", "`drover doctor`: each kernel against its reference", 150),
    "tests": Stage("gpu_tests", "the GPU tests", 300),
    "pretrain": Stage("pretrain", "prepare, train, kill a worker, resume, export, compare", 360),
    "distill": Stage("distill", "train a BERT, and distil it into a DistilBERT", 180),
    "speed": Stage("speed", "Drover's speed on each row of the table", 360),
    "trace": Stage("trace", "the ten most costly kernels of a step", 120),
    "peers": Stage("peers", "the rows beside eager and compiled Transformers", 3600, False),
}
