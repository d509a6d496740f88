"""Conversion between split codes and the masks of MATLAB, DGL and PyTorch Geometric."""

import logging
from collections.abc import Callable, Collection

import numpy as np

log = logging.getLogger("camostats")

# The names of the training, validation and test masks.
_KEYS_BY_CODE = (
    ("train_mask", "train_masks"),
    ("val_mask", "valid_mask", "val_masks"),
    ("test_mask", "test_masks"),
)
MASK_KEYS = sum(_KEYS_BY_CODE, ())


def parse_split_masks(
    find_matrix: Callable[[Collection[str]], np.ndarray | None],
) -> np.ndarray | None:
    """Return a column of codes per valid split, or None without one.

    `find_matrix` returns the first existing array among some keys, with a column per split. If a
    graph has both `train_mask` and `train_masks`, the split of the former is first.
    """
    splits = _encode_masks([find_matrix(keys) for keys in _KEYS_BY_CODE])
    if all(find_matrix([key]) is not None for key in _KEYS_BY_CODE[0]):
        others = _encode_masks([find_matrix(keys[::-1]) for keys in _KEYS_BY_CODE])
        splits += [codes for codes in others if not any(np.array_equal(codes, s) for s in splits)]
    return np.column_stack(splits) if splits else None


def make_split_masks(splits: np.ndarray) -> dict[str, np.ndarray]:
    """Return the masks by name: vectors for one split, and matrices of shape (N, K) for K."""
    codes = np.ascontiguousarray(splits[:, 0] if splits.shape[1] == 1 else splits)
    return {keys[0]: codes == code for code, keys in enumerate(_KEYS_BY_CODE)}


def _encode_masks(matrices: list[np.ndarray | None]) -> list[np.ndarray]:
    """Return the codes of each split. A mask with one column applies to all splits."""
    masks = {code: m != 0 for code, m in enumerate(matrices) if m is not None and m.size}
    widths = {mask.shape[1] for mask in masks.values()} - {1}
    split_count, splits = min(widths, default=1), []
    if len(widths) > 1:
        log.warning(f"The masks differ in their number of splits; the first {split_count} are read")
    for index in range(split_count if masks else 0):
        columns = [mask[:, index % mask.shape[1]] for mask in masks.values()]
        if overlap_count := np.count_nonzero(np.sum(columns, axis=0) > 1):
            name = f"Stored split {index}" if split_count > 1 else "The stored split"
            log.warning(f"{name} is ignored: {overlap_count:,} nodes are in two of its masks")
        elif np.any(columns):
            splits.append(np.select(columns, list(masks), -1).astype(np.int8))
    return splits
