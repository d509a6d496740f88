import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

from camostats.plots import SymlogScale, create_scale
from cofraud.casestudy.bands import BandedAxis


@pytest.fixture(scope="module")
def ax():
    return Figure().add_subplot()


@given(
    st.lists(
        st.just(0.0) | st.just(np.nan) | st.floats(-1e9, 1e9, allow_subnormal=False, width=32),
        min_size=1,
    )
)
def test_banded_axis_limits_contain_positions_and_ticks(ax, values):
    values = np.array(values)
    axis = BandedAxis(values, create_scale(values), "label", seed=0)
    axis.apply(ax, "x")
    low, high = ax.get_xlim()
    for positions in (axis.positions, ax.get_xticks()):
        assert len(positions)
        assert ((low < positions) & (positions < high)).all()


def test_banded_axis_undefined_zero_and_frequent_values_get_separate_bands(ax):
    values = np.r_[np.repeat([np.nan, 0, 2], 10), 1, 50]
    axis = BandedAxis(values, SymlogScale(values[10:]), "label", seed=0, isolated_value=2)
    axis.apply(ax, "x")
    assert (np.diff(axis.bands.ravel()) > 0).all()
    for (start, end), positions in zip(axis.bands, axis.positions[:30].reshape(3, 10), strict=True):
        assert start < positions.min() < positions.max() < end
    assert [label.get_text() for label in ax.get_xticklabels()][:3] == ["n/a", "0", "isolated"]
