"""Parse label columns into the codes 1 (fraud), 0 (normal) and −1 (unknown)."""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from camostats.errors import CamostatsError, format_list

FRAUD, NORMAL, UNKNOWN = 1, 0, -1
LABEL_NAMES = {FRAUD: "fraud", NORMAL: "normal", UNKNOWN: "unknown"}

_FRAUD_TOKENS = {"1", "true", "t", "yes", "y", "fraud", "fraudulent", "fraudster"}
_NORMAL_TOKENS = {"0", "false", "f", "no", "n", "normal", "benign", "legitimate", "legit"}
_UNKNOWN_TOKENS = {"", "na", "n/a", "nan", "null", "?", "unknown", "unlabelled", "unlabeled"}


def parse_labels(
    values: Any,
    *,
    fraud_value: object = None,
    normal_value: object = None,
    allow_absent_values: bool = False,
) -> np.ndarray:
    """Convert labels of shape (N,), (1, N), (N, 1) or one-hot (N, 2) to int8 codes of shape (N,).

    1/0, true/false, yes/no and fraud/normal are recognised in any letter case, and missing values
    are unknown. Other encodings, such as 0/1/2 or −1/+1, require `fraud_value` and `normal_value`;
    all remaining values are then unknown. One of the two suffices if at most one other value
    occurs. Both must occur in `values`, unless `allow_absent_values` is true.
    """
    token_indices, unique_values = pd.factorize(_flatten_labels(values))
    tokens = [_normalize_token(value) for value in unique_values]
    for value in (fraud_value, normal_value):
        if value is not None and not allow_absent_values and _normalize_token(value) not in tokens:
            choices = format_list(sorted(set(tokens)))
            raise CamostatsError(f"no label is {value!r}; the values are: {choices}")
    fraud, normal = (
        set() if value is None else {_normalize_token(value)}
        for value in (fraud_value, normal_value)
    )
    if fraud & normal:
        raise CamostatsError(f"{fraud_value!r} cannot be both the fraud value and the normal value")
    class_tokens = set(tokens) - _UNKNOWN_TOKENS
    if not fraud and not normal and _is_standard_encoding(class_tokens):
        fraud, normal = _FRAUD_TOKENS, _NORMAL_TOKENS
    elif not fraud or not normal:
        unassigned = class_tokens - fraud - normal
        if not (fraud or normal) or len(unassigned) > 1:
            raise CamostatsError(
                f"the labels are ambiguous (values: {format_list(sorted(class_tokens))}); "
                "specify the classes with --fraud-value and --normal-value"
            )
        fraud, normal = fraud or unassigned, normal or unassigned
    codes = [
        FRAUD if token in fraud else NORMAL if token in normal else UNKNOWN for token in tokens
    ]
    return np.array([*codes, UNKNOWN], dtype=np.int8)[token_indices]  # missing values have index −1


def mask_labels(labels: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return a copy of `labels` in which all except `rows` are unknown."""
    masked_labels = np.full(len(labels), UNKNOWN, dtype=np.int8)
    masked_labels[rows] = labels[rows]
    return masked_labels


def is_label_known(labels: np.ndarray, label_times: np.ndarray, time: float) -> np.ndarray:
    """Return whether each label was known before `time`, for nodes or rows that existed by then.

    Without a label time, a normal label is the assumption until a dispute, and so always known.
    A fraud label without one may have come at any time, and so is never known.
    """
    return (label_times < time) | (np.isnan(label_times) & (labels == NORMAL))


def _is_standard_encoding(tokens: set[str]) -> bool:
    """Return whether the default token sets classify `tokens` unambiguously.

    Two tokens of one class, as in F/N or true/fraud, imply that one has another meaning. A single
    "f" can mean false or fraud.
    """
    if tokens <= _FRAUD_TOKENS or tokens <= _NORMAL_TOKENS:
        return len(tokens) <= 1 and "f" not in tokens
    return tokens <= _FRAUD_TOKENS | _NORMAL_TOKENS


def _flatten_labels(values: Any) -> Any:
    """Return `values` in one dimension. A one-hot row of zeros becomes NaN."""
    if isinstance(values, pd.Series):
        return values
    array = values.toarray() if sp.issparse(values) else np.asarray(values)
    if array.ndim == 1 or (array.ndim == 2 and min(array.shape) <= 1):
        return array.ravel()
    if array.ndim == 2 and array.shape[1] == 2 and np.isin(array, (0, 1)).all():
        row_sums = array.sum(axis=1)
        if row_sums.max() <= 1:
            return np.where(row_sums == 1, array[:, 1], np.nan)
    raise CamostatsError(
        f"the labels have shape {array.shape}; expected one per node, or two one-hot columns"
    )


def _normalize_token(value: object) -> str:
    """Return the canonical string for `value`: "1" for `1.0` and `+1`, and "yes" for ` YES`."""
    text = str(value).strip().casefold()
    try:
        return f"{float(text):.17g}"
    except ValueError:
        return text
