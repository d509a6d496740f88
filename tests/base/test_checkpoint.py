"""Reading and writing checkpoints, including those of earlier releases."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import camostats as cs
import cofraud

FIXTURES = Path(__file__).parents[1] / "fixtures"

VERSION_2_METHODS = sorted(path.stem for path in (FIXTURES / "methods_v2").glob("*.pt"))


class DirectoryPayload:
    def __reduce__(self):
        return os.mkdir, ("marker",)


def test_load_foreign_file_raises_and_runs_no_code(cli):
    torch.save(
        {"format": "camostats checkpoint", "version": 1, "state": DirectoryPayload()}, "payload.pt"
    )
    torch.save(torch.zeros(3), "tensor.pt")
    Path("text.pt").write_text("node,score")
    for name in ("payload.pt", "tensor.pt", "text.pt"):
        assert "not a camostats checkpoint" in cli("predict", "--model", name, fails=True).stderr
    assert not Path("marker").exists()
    assert "does not exist" in cli("predict", "--model", "absent.pt", fails=True).stderr


def test_load_newer_version_asks_for_an_upgrade(cli, training_result):
    torch.save(torch.load("cofraud.pt", weights_only=True) | {"version": 99}, "next.pt")
    assert "upgrade camostats" in cli("predict", "--model", "next.pt", fails=True).stderr


def test_load_corrupt_file_raises_or_gives_equal_scores(training_result):
    graph, original = cs.load("graph.camo"), Path("cofraud.pt").read_bytes()
    expected = cofraud.load("cofraud.pt").predict_proba(graph)
    rng, error_count = np.random.default_rng(0), 0
    for trial in range(120):
        corrupt = bytearray(original[: rng.integers(len(original))] if trial % 4 == 0 else original)
        # The archive's directory is at the end, and no checksum covers it.
        offset = rng.integers(len(corrupt)) if trial % 2 == 0 else -rng.integers(1, 3000)
        corrupt[offset] ^= 1 << rng.integers(8)
        Path("corrupt.pt").write_bytes(corrupt)
        try:
            np.testing.assert_array_equal(cofraud.load("corrupt.pt").predict_proba(graph), expected)
        except cs.CamostatsError:
            error_count += 1
    assert 50 <= error_count < 120


@pytest.mark.parametrize("method", ["cofraud", "camoboost"])
def test_load_version_1_checkpoint_reproduces_its_scores(method):
    graph, detector = (
        cs.load(FIXTURES / "store_v1.camo"),
        cofraud.load(FIXTURES / f"{method}_v1.pt"),
    )
    assert graph.fingerprint == detector.provenance.fingerprint
    expected = pd.read_csv(FIXTURES / "scores_v1.csv")[method].tolist()
    assert detector.predict_proba(graph) == pytest.approx(expected, abs=1e-4)
    assert detector.top(graph, 3)["reasons"].str.len().min() > 0


def test_load_version_2_checkpoint_reads_a_table_by_its_recipe():
    detector, path = cofraud.load(FIXTURES / "claims_v2.pt"), FIXTURES / "claims_v2.csv"
    scores = detector.predict_proba(cs.load(path, recipe=detector.recipe))
    assert scores == pytest.approx(pd.read_csv(path)["expected"], abs=1e-4)


@pytest.mark.parametrize("method", VERSION_2_METHODS)
def test_load_version_2_checkpoint_reproduces_its_scores(method, tmp_path):
    directory = FIXTURES / "methods_v2"
    graph = cs.load(directory / "graph.camo")
    expected = pd.read_csv(directory / "scores.csv")[method]
    detector = cofraud.load(directory / f"{method}.pt")
    np.testing.assert_allclose(detector.predict_proba(graph), expected, atol=2e-5)
    detector.save(tmp_path / "saved.pt")
    reloaded = cofraud.load(tmp_path / "saved.pt")
    np.testing.assert_allclose(reloaded.predict_proba(graph), expected, atol=2e-5)


def collect_key_paths(value, prefix=""):
    if isinstance(value, list):
        return {path for item in value for path in collect_key_paths(item, prefix)}
    if not isinstance(value, dict):
        return {prefix}
    return {path for key in value for path in collect_key_paths(value[key], f"{prefix}/{key}")}


@pytest.mark.parametrize("method", VERSION_2_METHODS)
def test_save_writes_every_key_of_version_2(method, tmp_path):
    original_path = FIXTURES / "methods_v2" / f"{method}.pt"
    cofraud.load(original_path).save(tmp_path / "saved.pt")
    original, saved = (
        collect_key_paths(torch.load(path, weights_only=True))
        for path in (original_path, tmp_path / "saved.pt")
    )
    assert original <= saved
