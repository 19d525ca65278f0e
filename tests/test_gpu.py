"""Whole jobs on a real GPU. All are skipped on a machine that has none; scripts/gpu_check.sh runs them."""

import json
import re

import numpy as np
import pytest
from harness import ADE, CASES, ade, refusal, run
from test_cases import check_cases
from training import EXPANSIONS, GRAPH_MODELS, HYPERGRAPH_MODELS, losses, stored

pytestmark = pytest.mark.no_sanitizer

FEATURES = {"dense": ["--features", 40], "sparse": ["--features", 600, "--density", 0.05]}
GPU, CPU = ["--device", "cuda"], ["--device", "cpu"]

# NCCL takes two ranks on one GPU only if it believes them to be on two hosts. They then talk over the loopback.
AS_TWO_HOSTS = ["sh", "-c", 'NCCL_HOSTID=host$OMPI_COMM_WORLD_RANK exec "$0" "$@"']
LOOPBACK = {"NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": "1", "NCCL_NET": "Socket"}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Generated files by the kind of their features, with a hub and a hyperedge that are cut into pieces."""
    folder = tmp_path_factory.mktemp("gpu")
    probe = ade("train", CASES / "mlp.h5", *GPU, "--epochs", 1, "--out", folder / "probe", code=None)
    if re.search("no NVIDIA driver|built without CUDA|no GPU can be used", probe.stderr):
        pytest.skip(probe.stderr.strip())
    assert probe.returncode == 0, probe.stderr
    shape = ["--nodes", 5000, "--hyperedges", 3000, "--classes", 5, "--giant-size", 300, "--hub-degree", 200]
    for kind, words in FEATURES.items():
        ade("generate", *shape, *words, "--out", folder / f"{kind}.h5")
    return {kind: folder / f"{kind}.h5" for kind in FEATURES}


def train(path, out, *words, epochs=10, through=(), **keywords):
    """The loss of each epoch."""
    run(*through, ADE, "train", path, "--epochs", epochs, "--out", out, *words, **keywords)
    return losses(out)


def assert_follows_the_cpu(path, folder, words, gpu_words=(), **keywords):
    got = train(path, folder / "gpu", *GPU, *words, *gpu_words, **keywords)
    # Rounding, which training amplifies, is all that may differ.
    np.testing.assert_allclose(got, train(path, folder / "cpu", *CPU, *words), rtol=1e-3)


def parameters(out):
    return {name: values.tobytes() for name, values in stored(out / "model.h5", "params").items()}


@pytest.mark.parametrize(("comm", "ranks"), [("nccl", 1), ("mpi", 2)])
@pytest.mark.parametrize("backend", ["cuda", "cusparse"])
def test_stored_cases(data, backend, comm, ranks):
    check_cases(f"--backend {backend} --comm {comm}", ranks=ranks)


@pytest.mark.parametrize("model", GRAPH_MODELS + HYPERGRAPH_MODELS)
def test_every_model_follows_the_cpu(data, tmp_path, model):
    assert_follows_the_cpu(data["sparse"], tmp_path, ["--model", model])


@pytest.mark.parametrize("expansion", EXPANSIONS)
def test_every_expansion_follows_the_cpu(data, tmp_path, expansion):
    assert_follows_the_cpu(data["dense"], tmp_path, ["--expansion", expansion])


@pytest.mark.parametrize("model", ["gcn", "gat", "unigcnii"])
@pytest.mark.parametrize("comm", ["mpi", "nccl"])
def test_two_ranks_follow_the_cpu(data, tmp_path, model, comm):
    launch = {"ranks": 2, "through": AS_TWO_HOSTS, "env": LOOPBACK, "timeout": 60}
    assert_follows_the_cpu(data["sparse"], tmp_path, ["--model", model], ["--comm", comm], **launch)
    assert json.loads((tmp_path / "gpu" / "summary.json").read_text())["comm"] == comm


@pytest.mark.parametrize(("kind", "model"), [("sparse", "gcn"), ("dense", "gcn"), ("dense", "gat")])
def test_a_job_repeats_its_bits(data, tmp_path, kind, model):
    """--profile runs each kernel by itself, where the other job replays a recording."""
    words = [*GPU, "--model", model]
    first = train(data[kind], tmp_path / "first", *words, epochs=200)
    assert train(data[kind], tmp_path / "second", *words, "--profile", epochs=200) == first
    assert parameters(tmp_path / "second") == parameters(tmp_path / "first")


@pytest.mark.parametrize("trainer", [GPU, CPU], ids=["gpu", "cpu"])
def test_a_model_predicts_alike_on_both_devices(data, tmp_path, trainer):
    train(data["sparse"], tmp_path / "job", *trainer, epochs=30)
    tables = []
    for device in (GPU, CPU):
        out = tmp_path / f"{device[1]}.csv"
        ade("predict", data["sparse"], "--from", tmp_path / "job" / "model.h5", *device, "--out", out)
        tables.append(np.loadtxt(out, delimiter=",", skiprows=1, usecols=(1, 2)))
    # A near tie of two signals may fall the other way, which moves the nodes around that hyperedge.
    alike = (tables[0][:, 0] == tables[1][:, 0]) & (abs(tables[0][:, 1] - tables[1][:, 1]) < 1e-4)
    assert alike.mean() > 0.99


@pytest.mark.parametrize("ranks", [1, 2])
def test_too_little_device_memory_is_refused_with_the_need(data, tmp_path, ranks):
    path = tmp_path / "tall.h5"
    ade("generate", "--nodes", 1000000, "--hyperedges", 1000, "--features", 2, "--out", path)
    message = refusal("train", path, *GPU, "--hidden", 16384, "--layers", 8, "--out", tmp_path / "job", ranks=ranks)
    assert re.search(r"needs .*\(\d{12,} bytes\) of device memory, and the GPU has", message), message
