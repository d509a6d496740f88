"""A reference script without camostats: `profile_script.py FILE.mat`.

It computes the statistics of the profile with igraph and scipy, and tests none of them.
"""

import sys
from collections.abc import Mapping
from itertools import combinations

import igraph
import numpy as np
import scipy.sparse as sp
from scipy.io import loadmat
from scipy.stats import rankdata


def compute_statistics(
    matrices: Mapping[str, sp.csr_array], features: np.ndarray, labels: np.ndarray
) -> dict[str, np.ndarray]:
    columns, quantiles = {}, rankdata(features, axis=0) / len(features)
    degrees = {name: np.diff(matrix.indptr).astype(float) for name, matrix in matrices.items()}
    with np.errstate(all="ignore"):
        for first, second in combinations(matrices, 2):
            counts = np.diff(matrices[first].multiply(matrices[second]).indptr)
            products = degrees[first] * degrees[second]
            columns[f"overlap_{first}_{second}"] = counts / np.log(products.clip(1))
        for name, matrix in matrices.items():
            edges = sp.triu(matrix, format="coo")
            network = igraph.Graph(len(labels), np.column_stack([edges.row, edges.col]))
            means = matrix @ quantiles / degrees[name][:, None]
            columns |= {
                f"degree_{name}": degrees[name],
                f"pagerank_{name}": np.array(network.pagerank()),
                f"neighbour_degree_{name}": matrix @ degrees[name] / degrees[name],
                f"clustering_{name}": np.array(network.transitivity_local_undirected()),
                f"core_number_{name}": np.array(network.coreness()),
                f"feature_distance_{name}": np.abs(quantiles - means).mean(axis=1),
                f"normal_share_{name}": matrix @ (labels == 0) / degrees[name],
            }
    return columns


if __name__ == "__main__":
    data = loadmat(sys.argv[1])
    relations = {name: sp.csr_array(data[name]) for name in data if name.startswith("net_")}
    values = sp.csr_array(data["features"]).toarray()
    print(len(compute_statistics(relations, values, data["label"].ravel())))
