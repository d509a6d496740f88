import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat
from scored_labels import make_labelled_graph

import camostats as cs
import cofraud


def test_from_pandas_conflicting_split_names_raise():
    edges = pd.DataFrame({"source": ["a"], "target": ["b"]})
    nodes = pd.DataFrame({"node": [*"aba"], "split": ["Training", "val", None]})
    assert cs.from_pandas(edges, nodes).split.tolist() == [0, 1]
    with pytest.raises(cs.CamostatsError, match="two subsets: a"):
        cs.from_pandas(edges, nodes.fillna("test"))


@pytest.mark.parametrize(
    ("nodes", "names", "message"),
    [
        (["0", "9"], ["train", "test"], "lacks: 9"),
        (["0", "0"], ["train", "test"], "two subsets: 0"),
        (["0"], ["holdout"], "unknown split 'holdout'"),
        (["0", "1", "2"], ["Train", "train ", "VAL"], "validation set has no fraud"),
    ],
)
def test_read_split_invalid_table_raises(nodes, names, message):
    with pytest.raises(cs.CamostatsError, match=message):
        cofraud.read_split(
            make_labelled_graph([0, 1, 0, 1]), pd.DataFrame({"Node": nodes, "split": names})
        )


CODES = np.random.default_rng(0).integers(-1, 3, (8, 12))


def load_masks(directory, **masks):
    savemat(directory / "g.mat", {"net_a": 1 - np.eye(8), **masks})
    return cs.load(directory / "g.mat")


@pytest.mark.parametrize("name", ["g.camo", "g.mat", "g.csv", "g.parquet"])
def test_save_keeps_all_splits(name, full_graph, tmp_path):
    cs.save(full_graph.replace(split=CODES), tmp_path / name)
    loaded = cs.load(tmp_path / name)
    assert np.array_equal(loaded.splits, CODES)
    assert np.array_equal(loaded.split, CODES[:, 0])
    assert not any("split" in feature for feature in loaded.features)


@pytest.mark.parametrize("library", ["pandas", "networkx", "igraph", "pyg"])
def test_converters_keep_all_splits(library, full_graph):
    if library == "pyg":
        pytest.importorskip("torch_geometric")
    converted = getattr(cs, f"to_{library}")(full_graph.replace(split=CODES))
    restored = getattr(cs, f"from_{library}")(*converted if library == "pandas" else [converted])
    assert np.array_equal(restored.splits, CODES)


def test_graph_operations_keep_all_splits(full_graph):
    graph, mask = full_graph.replace(split=CODES).replace(name="other"), np.arange(8) % 3 > 0
    assert np.array_equal(graph.subgraph(mask).splits, CODES[mask])
    assert np.array_equal(graph.get_snapshot(4).splits, CODES[graph.times < 4])
    assert np.array_equal(graph.replace(split=pd.DataFrame(CODES, graph.nodes)[::-1]).splits, CODES)
    assert graph.replace(split=CODES[:, 1]).splits.shape == (8, 1)
    assert graph.replace(split=None).splits is None
    assert not (graph.splits.flags.writeable or graph.split.flags.writeable)
    with pytest.raises(cs.CamostatsError, match=r"\(8, K\) for K splits"):
        graph.replace(split=CODES.T)


def test_load_masks_with_row_per_split_and_shared_test_mask(tmp_path):
    is_test = np.arange(8) > 5
    expected = np.where(is_test[:, None], 2, CODES % 2)
    masks = {"train_masks": expected.T == 0, "val_masks": expected.T == 1, "test_mask": is_test}
    assert np.array_equal(load_masks(tmp_path, **masks).splits, expected)


def test_load_singular_and_plural_masks_keeps_both(tmp_path):
    masks = {
        f"{name}_{suffix}": codes == code
        for code, name in enumerate(["train", "val", "test"])
        for suffix, codes in (("mask", CODES[:, 0]), ("masks", CODES[:, 1:]))
    }
    assert np.array_equal(load_masks(tmp_path, **masks).splits, CODES)


def test_load_overlapping_masks_skips_only_that_split(tmp_path, caplog):
    train_masks = np.eye(8)[:, :3]
    graph = load_masks(tmp_path, train_mask=train_masks, test_mask=train_masks[:, ::-1])
    assert graph.splits[:3].tolist() == [[0, 2], [-1, -1], [2, 0]]
    assert "Stored split 1 is ignored" in caplog.text


def test_from_pandas_numbered_split_column_without_set_names_is_feature():
    edges = pd.DataFrame({"source": ["a"], "target": ["b"]})
    nodes = pd.DataFrame({"node": [*"ab"], "split_1": [0.5, 2.5], "Split 2": ["test", "train"]})
    graph = cs.from_pandas(edges, nodes)
    assert (list(graph.features), graph.split.tolist()) == (["split_1"], [2, 0])


def test_read_splits_orders_columns_by_number_and_names_invalid_split():
    graph, names = make_labelled_graph([0, 1] * 3), np.repeat(["train", "val", "test"], 2)
    table = pd.DataFrame({"node": range(6), "split_10": names[::-1], "split_9": names})
    assert [split.test.tolist() for split in cofraud.read_splits(graph, table)] == [[4, 5], [0, 1]]
    assert cofraud.read_split(graph, table).test.tolist() == [4, 5]
    with pytest.raises(cs.CamostatsError, match="in given split 2, the train set has no"):
        cofraud.read_splits(graph, table.assign(split_11="test"))
