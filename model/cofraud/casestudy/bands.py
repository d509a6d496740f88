"""A scatter plot axis that expands frequent values into bands."""

import numpy as np
from matplotlib.axes import Axes

from camostats.plots import LinearScale, SymlogScale, format_numbers

_MIN_BAND_FRACTION = 0.1
_UNDEFINED_OFFSET = 0.16  # below the lowest position of the scale
_MAX_JITTER = 0.02  # for ties below _MIN_BAND_FRACTION


class BandedAxis:
    """An axis with a band inserted at NaN, at each frequent value, and at a symlog scale's zero.

    Most nodes of a graph can have the same value, and would be drawn as one point. They are
    jittered across a band whose width grows with their number. `positions` has the coordinate of
    each of `values`, and `bands` the start and end of each band.
    """

    def __init__(
        self,
        values: np.ndarray,
        scale: LinearScale,
        label: str,
        seed: int,
        isolated_value: float = np.nan,
    ) -> None:
        self._label, self._isolated_value = label, isolated_value
        self._scale = scale
        nan_position = scale.min_position - _UNDEFINED_OFFSET
        positions = np.nan_to_num(scale.normalise(values), nan=nan_position)
        unique_positions, indices, inverse, counts = np.unique_all(positions)
        fractions = counts / len(values)
        is_band = (fractions >= _MIN_BAND_FRACTION) & (counts > 2)
        is_band |= np.isnan(values[indices]) | (values[indices] == 0) & isinstance(
            scale, SymlogScale
        )
        widths = 0.06 + 0.9 * fractions
        self._band_positions, self._band_widths = unique_positions[is_band], widths[is_band]
        self._band_values = values[indices[is_band]]
        tie_jitter = _MAX_JITTER * np.minimum((counts - 1) / 20, 1) ** 0.5
        amplitudes = np.where(is_band, 0.45 * widths, tie_jitter)[inverse]
        noise = np.random.default_rng(seed).uniform(-1, 1, len(values))
        self.positions = self._insert_bands(unique_positions)[inverse] + amplitudes * noise
        centres = self._insert_bands(self._band_positions)
        self.bands = centres[:, None] + np.outer(self._band_widths, [-0.5, 0.5])
        low, high = min(unique_positions[0], 0), unique_positions[-1] if is_band[-1] else 1
        self._limits = self._insert_bands(np.array([low - scale.MARGIN, high + scale.MARGIN]))

    def apply(self, ax: Axes, axis_name: str, max_ticks: int = 5) -> None:
        """Set the ticks, limits and label of the "x", "y" or "z" axis of `ax`."""
        low, high = self._limits
        values = self._scale.compute_ticks(max_ticks)
        labels = format_numbers([*self._band_values, *values])
        ticks = {
            centre: "n/a"
            if np.isnan(value)
            else "isolated"
            if value == self._isolated_value
            else label
            for centre, value, label in zip(
                self.bands.mean(axis=1), self._band_values, labels, strict=False
            )
        }
        positions = self._insert_bands(self._scale.normalise(values))
        for position, label in zip(positions, labels[len(self.bands) :], strict=True):
            is_separated = all(abs(position - tick) > 0.1 * (high - low) for tick in ticks)
            if low < position < high and is_separated and label not in ticks.values():
                ticks[position] = label
        axis = getattr(ax, f"{axis_name}axis")
        axis.set_ticks(list(ticks), list(ticks.values()))
        axis.set_label_text(self._label, **({"size": "small"} if "\n" in self._label else {}))
        ax.set(**{f"{axis_name}lim": (low, high)})

    def _insert_bands(self, positions: np.ndarray) -> np.ndarray:
        """Shift `positions` by the width of each lower band, and by half that of an equal one."""
        weights = np.heaviside(positions[:, None] - self._band_positions, 0.5)
        return positions + weights @ self._band_widths
