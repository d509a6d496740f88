"""Averages of scikit-learn's trees as plain arrays, so that a checkpoint needs no pickle."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from camostats.parallel import get_thread_count, kernel, map_row_blocks
from cofraud.base import Key, Serializable

_TREES_PER_STEP = 25  # per thread, between calls of `should_stop`
_MIN_ROWS_PER_THREAD = 1_000


@dataclass(frozen=True)
class BaggedTrees(Serializable):
    """The mean leaf value of several trees, whose nodes are concatenated.

    A row goes from node i to `children[i, 0]` if its value in column `columns[i]` is at most
    `thresholds[i]`, and otherwise to `children[i, 1]`. A leaf has a negative column.
    """

    roots: Annotated[np.ndarray, Key("roots")]
    children: Annotated[np.ndarray, Key("children")]
    columns: Annotated[np.ndarray, Key("columns")]
    thresholds: Annotated[np.ndarray, Key("thresholds")]
    values: Annotated[np.ndarray, Key("values")]

    def __post_init__(self) -> None:
        """Validate the indices, because the kernel has no bounds checks."""
        count, parents = len(self.columns), np.flatnonzero(self.columns >= 0)
        shapes = self.children.shape, self.thresholds.shape, self.values.shape
        if shapes != ((count, 2), (count,), (count,)) or not (
            ((self.roots >= 0) & (self.roots < count)).all()
            and (self.children[parents] > parents[:, None]).all()
            and (self.children[parents] < count).all()
        ):
            raise ValueError("the arrays do not describe trees")

    @staticmethod
    def from_estimators(
        estimators: Iterable[Any], compute_values: Callable[[Any], np.ndarray]
    ) -> "BaggedTrees":
        """Convert fitted trees. `compute_values` maps a `tree_` to the value of each node."""
        trees = [estimator.tree_ for estimator in estimators]
        roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
        children = [
            root + np.column_stack([tree.children_left, tree.children_right])
            for root, tree in zip(roots, trees, strict=True)
        ]
        return BaggedTrees(
            roots,
            np.concatenate(children).astype(np.int32),
            np.concatenate([tree.feature for tree in trees]).astype(np.int32),
            np.concatenate([tree.threshold for tree in trees]),
            np.concatenate([compute_values(tree) for tree in trees]).astype(np.float32),
        )

    def predict_means(self, matrix: np.ndarray) -> np.ndarray:
        """Return the mean leaf value of each row of the finite `matrix`."""
        return self._traverse_trees(matrix, np.zeros((len(matrix), 0)))

    def compute_contributions(self, matrix: np.ndarray) -> np.ndarray:
        """Attribute each change of value on a row's paths to the column of the split."""
        contributions = np.zeros(matrix.shape)
        self._traverse_trees(matrix, contributions)
        return contributions / len(self.roots)

    def _traverse_trees(self, matrix: np.ndarray, contributions: np.ndarray) -> np.ndarray:
        if matrix.shape[1] <= self.columns.max():
            raise ValueError(f"matrix has {matrix.shape[1]} columns; the trees read more")
        matrix, sums = np.ascontiguousarray(matrix, np.float32), np.zeros(len(matrix))
        trees = self.roots, self.children, self.columns, self.thresholds, self.values

        def process_block(start: int, stop: int) -> None:
            _sum_leaves(trees, matrix[start:stop], sums[start:stop], contributions[start:stop])

        map_row_blocks(process_block, np.arange(len(matrix) + 1) * len(self.roots))
        return sums / len(self.roots)


def grow_forest(
    forest: Any, examples: tuple[np.ndarray, ...], tree_count: int, should_stop: Callable[[], bool]
) -> BaggedTrees:
    """Fit a scikit-learn forest to a matrix, labels and any weights. Its values are fraud rates."""
    thread_count = min(get_thread_count(), 1 + len(examples[0]) // _MIN_ROWS_PER_THREAD)
    forest.set_params(n_estimators=0, n_jobs=thread_count, warm_start=True)
    while forest.n_estimators < tree_count:
        forest.n_estimators = min(forest.n_estimators + _TREES_PER_STEP * thread_count, tree_count)
        forest.fit(*examples)
        if should_stop():
            break
    return BaggedTrees.from_estimators(forest, lambda tree: tree.value[:, 0] @ forest.classes_)


@kernel
def _sum_leaves(
    trees: tuple[np.ndarray, ...], matrix: np.ndarray, sums: np.ndarray, contributions: np.ndarray
) -> None:
    """Add the leaf values to `sums`, and their parts to `contributions` if that has columns."""
    roots, children, columns, thresholds, values = trees
    for start in range(0, len(matrix), 1024):  # a block and one tree fit in the CPU cache
        for root in roots:
            for row in range(start, min(start + 1024, len(matrix))):
                node = root
                while columns[node] >= 0:
                    column = columns[node]
                    child = children[node, 1 if matrix[row, column] > thresholds[node] else 0]
                    if contributions.shape[1]:
                        contributions[row, column] += values[child] - values[node]
                    node = child
                sums[row] += values[node]
