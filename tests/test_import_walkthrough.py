"""From a user's files to predictions."""

import json

import pytest
from documents import run_page
from harness import ade, public_data
from training import table

pytestmark = pytest.mark.no_sanitizer


def predictions(path):
    return {row["node"]: row["label"] for row in table(path)}


def test_the_page_on_your_own_data(tmp_path):
    run_page("docs/your-data.md", tmp_path)
    known = predictions(tmp_path / "predictions.csv")
    assert (len(known), known["finn"], known["lea"]) == (12, "indoors", "outdoors")
    assert predictions(tmp_path / "new-predictions.csv") == dict.fromkeys(["max", "nina", "otto"], "outdoors")
    assert (tmp_path / "arrays/model.h5").exists()


def test_derived_features_beat_label_propagation_on_walmart(tmp_path):
    """Two steps of label propagation reach 52%. The default 500 epochs would take too long here."""
    ade("import", "--benson", public_data("formats/benson/walmart-trips"), "--out", "data.h5", cwd=tmp_path)
    ade("train", "data.h5", "--epochs", 70, "--threads", 1, "--out", "run", cwd=tmp_path)
    assert json.loads((tmp_path / "run/summary.json").read_text())["test_accuracy_mean"] > 0.52
