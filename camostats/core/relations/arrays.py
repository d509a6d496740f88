"""The read-only arrays from which relations are built."""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

MAX_NODES = 2**31 - 1  # node indices are int32; offsets into the entries are int64


def make_readonly(values: ArrayLike, dtype: DTypeLike) -> np.ndarray:
    """Return `values` as a contiguous, read-only array of `dtype`, copying only if necessary."""
    view = np.ascontiguousarray(values, dtype=dtype).view()
    view.flags.writeable = False
    return view
