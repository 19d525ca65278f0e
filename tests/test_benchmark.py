"""scripts/benchmark.py on a small data set, with a shell script for PyTorch. No test here depends on a speed."""

import os
import sys

import pytest
from harness import BUILD, ROOT, ade, run

pytestmark = pytest.mark.no_sanitizer

# Reports 3 s an epoch on one thread and 4 s on two, or a version.
PEER = """#!/bin/sh
case "$*" in
*"--threads 1"*) echo '{"epoch_seconds_median": 3}' ;;
*"--threads 2"*) echo '{"epoch_seconds_median": 4}' ;;
*) echo 0.1 ;;
esac
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("benchmark")
    sizes = ["--nodes", 2000, "--hyperedges", 900, "--features", 200, "--classes", 3, "--density", 0.05]
    ade("generate", *sizes, "--out", path / "dblp.h5")
    (path / "peer").write_text(PEER)
    (path / "peer").chmod(0o755)
    return path


def benchmark(folder, *words, **keywords):
    script = ROOT / "scripts" / "benchmark.py"
    return run(sys.executable, script, folder, "--build", BUILD, "--rounds", 1, *words, **keywords)


def number(cell):
    return float(cell.replace(",", ""))


def table_rows(text):
    rows = [[cell.strip(" *x%") for cell in line.split("|")[1:-1]] for line in text.splitlines() if line[:2] == "| "]
    return {row[0]: row[1:] for row in rows}


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_a_peer_gets_its_best_thread_count_and_ratios_follow_from_the_times(folder):
    words = "--rows", "dblp-2", "scaling", "--python", folder / "peer"
    text = benchmark(folder, *words, env={"OMP_WAIT_POLICY": "passive"}).stdout
    rows = table_rows(text)
    cores, peer, peer_ms, our_ms, ratio = table_rows(text.split("\n\n")[0])["AdE-GCN, DBLP"][:5]
    assert (cores, peer, peer_ms) == ("2", "PyTorch, 1 of 2 threads", "3,000")
    assert number(ratio) == pytest.approx(3000 / number(our_ms), rel=0.05, abs=0.1)  # the times are rounded
    for title in ("2 threads", "2 ranks", "2 independent copies, together"):
        milliseconds, faster, _ = map(number, rows[title])
        assert faster == pytest.approx(number(rows["1 core"][0]) / milliseconds, rel=0.05, abs=0.01)
    assert "PyTorch 0.1." in text


def test_the_roofline_meets_every_main_kernel(folder):
    text = benchmark(folder, "--rows", "start", "roofline").stdout
    kernels = {"Signal, and each node's own sum", "Pair distances", "Features x 64 columns, both passes"}
    kernels |= {"Adjacency x 64 columns, then a layer to 3", "Gradients of a layer, 64 to 3 columns"}
    assert kernels | {"Adjacency x 64 columns, with its gradient", "All others"} <= table_rows(text).keys()
    assert "from launch to exit" in text


def test_what_is_missing_is_named(folder):
    assert "pubmed.h5 is missing" in benchmark(folder, "--rows", "pubmed", code=2).stderr
    assert "ade_torch.py" in benchmark(folder, "--rows", "dblp", "--python", "false", code=1).stderr
