"""slurm/: jobs on a real SLURM of two nodes, which runs in namespaces of its own."""

import json
import shlex
import shutil
import subprocess
import sys
import time

import pytest
from harness import ADE, ROOT, ade, environment, run
from training import table, untimed

pytestmark = pytest.mark.no_sanitizer

SUBMIT = ROOT / "slurm" / "submit.sh"
# When the first process of this namespace ends, so do the daemons and every job.
PRIVATE = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
# Shared memory cannot join two of SLURM's nodes.
OVER_TCP = {"OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "lo"}


def wait_for(condition):
    deadline = time.monotonic() + 240
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


class Cluster:
    def __init__(self, folder, process):
        self.enter = ["nsenter", f"--net=/proc/{process.pid}/ns/net"]
        self.env = OVER_TCP | {"SLURM_CONF": str(folder / "slurm.conf"), "ADE_SITE": str(folder / "site.sh")}
        (folder / "site.sh").write_text(
            f"ade={shlex.quote(str(ADE))} python={shlex.quote(sys.executable)} most_restarts=1\n"
            "cpu_job=(--nodes=2 --ntasks-per-node=1) sweep_job=(--ntasks=1)\n"
        )

    def run(self, *words):
        return run(*self.enter, *words, env=self.env).stdout.strip()

    def submit(self, *words):
        return self.run(SUBMIT, *words)

    def end_of(self, job):
        """The final state and the number of restarts."""
        while self.run("squeue", "--noheader", "--jobs", job):
            time.sleep(0.5)
        fields = dict(word.split("=", 1) for word in self.run("scontrol", "show", "job", job).split() if "=" in word)
        return fields["JobState"], int(fields["Restarts"])


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    if missing := [name for name in ("slurmctld", "slurmd", "sbatch", "ip", "nsenter") if not shutil.which(name)]:
        pytest.skip(f"not installed: {', '.join(missing)}")
    if (probe := run(*PRIVATE, "true", code=None)).returncode != 0:
        pytest.skip(f"a private SLURM needs root and namespaces: {probe.stderr.strip()}")
    folder = tmp_path_factory.mktemp("slurm")
    words, pipe = [*PRIVATE, ROOT / "tests" / "slurm" / "cluster.sh", folder], subprocess.PIPE
    with subprocess.Popen(words, stdin=pipe, stdout=pipe, text=True, env=environment()) as process:
        assert process.stdout.readline() == "ready\n", (folder / "controller.log").read_text()
        yield Cluster(folder, process)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "my data.h5"
    ade("generate", "--out", path)
    return path


def finished(out):
    return json.loads((out / "summary.json").read_text())["finished"]


def start_training(cluster, data, out, *options):
    job = cluster.submit("cpu", data, out, "--checkpoint-every", 5, *options)
    wait_for(lambda: list(out.glob("checkpoint*")))
    return job


def test_warned_job_requeues_and_ends_like_a_plain_run(cluster, data, tmp_path):
    out, options = tmp_path / "100% of it", ["--epochs", 600, "--runs", 1]
    job = start_training(cluster, data, out, *options)
    cluster.run("scancel", "--batch", "--signal=USR1", job)  # what SLURM does before the time limit
    assert cluster.end_of(job) == ("COMPLETED", 1), (out / f"slurm-{job}.out").read_text()
    assert "requeueing" in (out / f"slurm-{job}.out").read_text()
    ade("train", data, "--out", tmp_path / "plain", "--device", "cpu", "--threads", 1, *options, ranks=2)
    assert finished(out)
    assert untimed(out / "metrics.csv") == untimed(tmp_path / "plain" / "metrics.csv")


def test_cancelled_job_stays_cancelled(cluster, data, tmp_path):
    job = start_training(cluster, data, tmp_path, "--epochs", 10**6)
    cluster.run("scancel", job)
    assert cluster.end_of(job) == ("CANCELLED", 0)


def test_failed_job_is_not_requeued(cluster, data, tmp_path):
    job = cluster.submit("cpu", data, tmp_path, "--epochs", -1)
    assert cluster.end_of(job) == ("FAILED", 0)
    assert "ade: error: --epochs" in (tmp_path / f"slurm-{job}.out").read_text()


def test_sweep_as_a_job_array(cluster, data, tmp_path):
    options = ["--grid", "lr=0.0001,0.001,0.03", "--epochs", 5, "--runs", 1]
    job = cluster.submit("sweep", data, tmp_path / "array", 2, *options)
    assert cluster.end_of(job) == ("COMPLETED", 0), [log.read_text() for log in tmp_path.glob("array/slurm-*")]
    assert sorted(len(table(part)) for part in tmp_path.glob("array/part-*/trials.csv")) == [1, 2]
    ade("sweep", data, "--out", tmp_path / "plain", "--threads", 1, *options)
    assert untimed(tmp_path / "array" / "trials.csv") == untimed(tmp_path / "plain" / "trials.csv")
    assert (tmp_path / "array" / "best.json").read_text() == (tmp_path / "plain" / "best.json").read_text()


def test_scaling_series(cluster, tmp_path):
    options = ["--ranks", 1, 2, "--nodes-per-rank", 1000, "--repeats", 1, "--epochs", 3, "--partitions", "metis"]
    job = cluster.submit("weak", tmp_path, *options)
    assert cluster.end_of(job) == ("COMPLETED", 0), (tmp_path / f"slurm-{job}.out").read_text()
    assert [(row["ranks"], row["nodes"]) for row in table(tmp_path / "scaling.csv")] == [("1", "1000"), ("2", "2000")]


def test_options_of_sbatch(data, tmp_path):
    """With an sbatch that only writes its arguments down, so the GPU script does not run."""
    (tmp_path / "sbatch").write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" >"{tmp_path}/words"\necho "7;cluster"\n')
    (tmp_path / "sbatch").chmod(0o755)
    (tmp_path / "site.sh").write_text(f"ade={shlex.quote(str(ADE))} warning_seconds=90\n")
    env = {"PATH": f"{tmp_path}:/usr/bin:/bin", "ADE_SITE": str(tmp_path / "site.sh")}
    assert run(SUBMIT, "--nodes=3", "gpu", data, tmp_path / "out", "--model", "gat", env=env).stdout == "7\n"
    words, script = (tmp_path / "words").read_text().splitlines(), ROOT / "slurm" / "gpu.sbatch"
    assert {"--signal=B:USR1@90", "--gpus-per-node=4"} < set(words)
    assert words[-6:] == ["--nodes=3", str(script), str(data), str(tmp_path / "out"), "--model", "gat"]
    run("bash", "-n", script)
    assert "does not exist" in run(SUBMIT, "cpu", tmp_path / "no.h5", tmp_path, env=env, code=2).stderr
    assert "PARTS must be" in run(SUBMIT, "sweep", data, tmp_path, "--runs", 1, env=env, code=2).stderr
