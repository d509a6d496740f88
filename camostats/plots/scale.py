"""The scale, limits and ticks of an axis, fitted to data."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.scale import SymmetricalLogTransform
from matplotlib.ticker import MaxNLocator, NullLocator
from matplotlib.transforms import IdentityTransform, Transform
from numpy.typing import ArrayLike

from camostats.features import Statistic
from camostats.plots.text import format_numbers

_LOGARITHMIC_FAMILIES = ("overlap", "pagerank", "degree")
# The ratio of the largest to the median magnitude above which values are heavy-tailed. It is about
# 7 for a million samples of a normal distribution.
_MAX_LINEAR_RATIO = 15
_MAX_DECADES = 12


def create_scale(values: np.ndarray, statistic: Statistic | None = None) -> "LinearScale":
    """Return a scale for the finite `values`: logarithmic if they are heavy-tailed, else linear."""
    values = values[np.isfinite(values)]
    if statistic and statistic.family in _LOGARITHMIC_FAMILIES and not (values < 0).any():
        return SymlogScale(values)
    magnitudes = np.abs(values[values != 0])
    if not len(magnitudes) or magnitudes.max() <= _MAX_LINEAR_RATIO * np.median(magnitudes):
        return LinearScale(values)
    return SignedLogScale(values) if values.min() < 0 else SymlogScale(values)


class LinearScale:
    """A linear scale over the range of `values`, which are finite. It is the base of the others."""

    MARGIN = 0.06  # as a fraction of the range
    is_logarithmic = False

    def __init__(self, values: np.ndarray) -> None:
        self.is_integer = not np.modf(values)[0].any()
        low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
        padding = max(abs(low) / 2, 1) if high - low <= 1e-12 * abs(low) else 0
        self.transform: Transform = IdentityTransform()
        self._low, self._high = low - padding, high + padding
        self.min_position = 0.0

    def normalise(self, values: ArrayLike) -> np.ndarray:
        """Return the axis positions of `values`. The data span `min_position` to 1."""
        start, end = self.apply_transform([self._low, self._high])
        return (self.apply_transform(values) - start) / (end - start)

    def apply_transform(self, values: ArrayLike) -> np.ndarray:
        """Return `values` in the coordinates in which the axis is linear."""
        return self.transform.transform_non_affine(np.asarray(values, dtype=float))  # type: ignore[return-value]

    def invert_transform(self, scaled: np.ndarray) -> np.ndarray:
        """Return the inverse of `apply_transform`."""
        return self.transform.inverted().transform_non_affine(scaled)  # type: ignore[return-value]

    def get_limits(self) -> np.ndarray:
        """Return the lower and upper axis limit in data coordinates."""
        start, end = self.apply_transform([self._low, self._high])
        positions = np.array([self.min_position - self.MARGIN, 1 + self.MARGIN])
        return self.invert_transform(start + positions * (end - start))

    def compute_ticks(self, max_count: int) -> list[float]:
        """Return round values within the limits: at most `max_count`, not counting 0."""
        low, high = self.get_limits()
        locator = MaxNLocator(min(max_count, 6), steps=[1, 2, 5, 10], integer=self.is_integer)
        ticks = np.asarray(locator.tick_values(low, high))
        return ticks[(low < ticks) & (ticks < high)].tolist()

    def compute_bin_edges(self, low: float, high: float, max_count: int) -> np.ndarray:
        """Return the edges of bins of equal width on the axis, which do not split integers."""
        if self.is_integer and not self.is_logarithmic:
            width = np.ceil((high - low + 1) / (max_count if high - low >= 25 else 25))
            return low - 0.5 + width * np.arange((high - low) // width + 2)
        start, end = self.apply_transform([low, high])
        scaled = np.linspace(start, end, max_count + 1)
        edges = np.r_[low, self.invert_transform(scaled[1:-1]), high]
        if self.is_integer:
            edges = np.r_[np.ceil(edges[:-1]) - 0.5, high + 0.5]
        return np.unique(edges)

    def apply(self, ax: Axes, axis_name: str, max_ticks: int = 7) -> None:
        """Set the scale, ticks and limits of the "x" or "y" axis of `ax`."""
        axis, set_scale = getattr(ax, f"{axis_name}axis"), getattr(ax, f"set_{axis_name}scale")
        ax.set(**{f"{axis_name}lim": self.get_limits()})  # also disables autoscaling
        if isinstance(transform := self.transform, SymmetricalLogTransform):
            set_scale("symlog", linthresh=transform.linthresh, linscale=transform.linscale)
            axis.set_minor_locator(NullLocator())
        else:
            set_scale("linear")
        ticks = self.compute_ticks(max_ticks)
        if sum(map(len, format_numbers(ticks))) > 5 * max_ticks:  # the labels would overlap
            ticks = ticks[::2]
        axis.set_ticks(ticks, format_numbers(ticks))


class SymlogScale(LinearScale):
    """A scale that is linear from 0 to the lowest positive of `values`, and logarithmic above."""

    LINEAR_WIDTH = 0.16  # as a fraction of the logarithmic range
    is_logarithmic = True

    def __init__(self, values: np.ndarray) -> None:
        super().__init__(values)
        high = float(values.max(initial=0))
        low = float(values.min(initial=np.inf, where=values > high * 10.0**-_MAX_DECADES))
        self._has_positive, self._has_zero = high > 0, bool((values < low).any())
        if high <= low * 1.001:
            low, high = (low / 2, high * 2) if self._has_positive else (1.0, 10.0)
        self._low, self._high = low, high
        self.min_position = -self.LINEAR_WIDTH * self._has_zero
        # matplotlib gives the linear range a width of linscale / 0.9 decades.
        linscale = 0.9 * self.LINEAR_WIDTH * np.log10(high / low)
        self.transform = SymmetricalLogTransform(10, low, linscale)

    def compute_ticks(self, max_count: int) -> list[float]:
        ticks = self._compute_round_values(max_count) if self._has_positive else []
        ticks = [tick for tick in ticks if not (self.is_integer and tick % 1)]
        return [0.0] * self._has_zero + ticks

    def _compute_round_values(self, max_count: int) -> list[float]:
        # The symlog locator yields only powers of 10, and the data often span less than a decade.
        low = self._low * (1 if self._has_zero else 0.9875)
        high = self._high * (self._high / self._low) ** (self.MARGIN / 2)
        if high < 4 * low:
            candidates = np.asarray(MaxNLocator(min(max_count, 4)).tick_values(low, high))
            return [tick for tick in candidates.tolist() if low <= tick <= high]
        decades = 10.0 ** np.arange(np.floor(np.log10(low)), np.log10(high))
        for multiples in ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,)):
            candidates = np.outer(decades, multiples).ravel()
            ticks = [tick for tick in candidates.tolist() if low <= tick <= high]
            if len(ticks) <= max_count:
                return ticks
        return ticks[:: int(np.ceil(len(ticks) / max_count))]


class SignedLogScale(LinearScale):
    """A scale that is logarithmic in both directions beyond the median magnitude."""

    is_logarithmic = True

    def __init__(self, values: np.ndarray) -> None:
        super().__init__(values)
        magnitudes = np.abs(values[values != 0])
        max_exponent = np.log10(magnitudes.max())
        min_exponent = max(np.log10(np.median(magnitudes)), max_exponent - _MAX_DECADES)
        self._decades = 10.0 ** np.arange(np.ceil(min_exponent), max_exponent)
        self._high = max(self._high, 0)
        # This linscale makes the slope continuous, so that a histogram has no spurious step.
        self.transform = SymmetricalLogTransform(10, 10**min_exponent, 0.9 / np.log(10))

    def compute_ticks(self, max_count: int) -> list[float]:
        low, high = self.get_limits()
        is_separated = self.normalise(self._decades) - self.normalise([0]) > 0.6 / max_count
        decades = self._decades[is_separated]
        tick_count = np.count_nonzero(decades < high) + np.count_nonzero(-decades > low)
        decades = decades[:: max(int(np.ceil(tick_count / max_count)), 1)]
        return [tick for tick in np.r_[-decades[::-1], 0, decades].tolist() if low < tick < high]
