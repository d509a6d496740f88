import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

from camostats import plots


@given(st.lists(st.just(0.0) | st.floats(1e-6, 1e9), min_size=1))
def test_symlog_scale_preserves_order_and_contains_values_and_ticks(values):
    values = np.sort(values)
    scale = plots.SymlogScale(values)
    (low, high), ticks = scale.get_limits(), scale.compute_ticks(7)
    assert ticks
    assert all(low < value < high for value in [*values, *ticks])
    assert (np.diff(scale.normalise(values)) >= 0).all()
    labels = [plots.format_compact_number(tick) for tick in ticks]
    assert len(set(labels)) == len(labels)


def test_symlog_scale_apply_matches_normalised_positions():
    values, ax = np.array([0, 0.5, 5, 50]), Figure().add_subplot()
    scale = plots.SymlogScale(values)
    scale.apply(ax, "x")
    assert scale.normalise(values) == pytest.approx([-0.16, 0, 0.5, 1])
    x = (ax.transData + ax.transAxes.inverted()).transform(np.c_[values, values])[:, 0]
    assert x == pytest.approx(np.array([0.06, 0.22, 0.72, 1.22]) / 1.28)
    assert [label.get_text() for label in ax.get_xticklabels()][:3] == ["0", "0.5", "1"]


@given(st.lists(st.floats(-(2.0**50), 2.0**50, width=32) | st.integers(-3, 3), min_size=1))
def test_create_scale_contains_values_and_has_distinct_tick_labels(values):
    values = np.sort(values).astype(float)
    scale = plots.create_scale(values)
    (low, high), labels = scale.get_limits(), plots.format_numbers(scale.compute_ticks(7))
    assert low < values[0] <= values[-1] < high
    assert len(set(labels)) == len(labels) > 0
