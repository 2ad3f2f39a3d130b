"""A run that has been submitted to the tests' Slurm."""

import json

from harness import wait_until
from two_nodes import NODES


class Submitted:
    """Submits `run` to `nodes` nodes, with a time limit of `time` minutes, and follows its job."""

    def __init__(self, cluster, run, *arguments, time=30, nodes=2):
        self.cluster, self.run = cluster, run
        self.command = [
            "submit",
            run.job,
            "--run-dir",
            run.dir,
            "--nodes",
            nodes,
            "--time",
            time,
            *arguments,
        ]
        self.id = cluster.drover(*self.command).stdout.strip()

    def status(self):
        return json.loads(self.cluster.drover("status", self.run.dir, "--json").stdout)

    def log(self):
        return "".join(path.read_text() for path in sorted(self.run.dir.glob("logs/*.log")))

    def wait_for(self, condition, what):
        """Waits for `condition`. Fails, quoting the job's logs, if the queue empties first."""

        def done():
            over = not self.cluster.slurm("squeue", "-h")
            met = condition()
            assert met or not over, f"the job ended before {what}"
            return met

        try:
            wait_until(done, what, seconds=180, pause=0.5)
        except AssertionError as error:
            raise AssertionError(f"{error}\n{self.log()}") from None

    def wait_for_workers(self, hosts, attempt=1):
        """Waits until `attempt` or a later one takes steps, with rank i on hosts[i]."""

        def running():
            status = self.run.written_status()
            ready = status["state"] == "running" and status["attempt"] >= attempt
            return ready and [worker["host"] for worker in status["workers"]] == hosts

        self.wait_for(running, f"attempt {attempt} on {hosts}")

    def finish(self):
        """Has the run end a few steps from now, through a rollback that changes nothing else."""
        self.cluster.drover("save", self.run.dir)
        step = self.run.saved_steps()[-1]
        self.cluster.drover(
            "rollback", self.run.dir, "--to", step, "--skip", "none", f"phases.0.steps={step + 5}"
        )
        self.wait_for_end("finished")

    def wait_for_end(self, state):
        """Waits for an empty queue, and checks the run's state and that no process is left."""
        self.wait_for(lambda: not self.cluster.slurm("squeue", "-h"), "the queue to empty")
        assert self.status()["state"] == state, self.log()
        for node in set(NODES) & set(self.cluster.holders):
            assert not {"drover", "drover-worker", "srun", "prted"} & set(
                self.cluster.programs(node)
            )
