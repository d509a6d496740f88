import numpy as np
import pytest

from camostats.core import to_string_index
from camostats.io.tables.cells import merge_case_variants


@pytest.mark.parametrize(
    ("names", "expected_codes", "expected_names"),
    [
        (["Da", "Db", "Dc"], [0, 1, 1, 2, -1], ["Da", "Db", "Dc"]),
        (["Ab", "Ba", "c"], [0, 1, 1, 2, -1], ["Ab", "Ba", "c"]),
        (["z", "Z", "c"], [0, 0, 0, 1, -1], ["Z", "c"]),
        (["é", "É", "c"], [0, 0, 0, 1, -1], ["É", "c"]),
    ],
)
def test_merge_case_variants_selects_the_most_frequent(names, expected_codes, expected_names):
    codes, merged_names = merge_case_variants(np.array([0, 1, 1, 2, -1]), to_string_index(names))
    assert (codes.tolist(), list(merged_names)) == (expected_codes, expected_names)
