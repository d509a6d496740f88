"""Train, evaluate, explain and serialise boosted trees. No other module imports XGBoost."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch  # noqa: F401  # on macOS, loading XGBoost's OpenMP before torch's crashes

from camostats.errors import CamostatsError
from camostats.parallel import get_thread_count
from cofraud.base import EarlyStopping, Settings, declare_range

try:
    import xgboost
except ModuleNotFoundError:
    raise
except (ImportError, OSError, ValueError) as error:  # XGBoostError is a ValueError
    raise CamostatsError(
        "XGBoost is installed but cannot be loaded; reinstall it, and its OpenMP runtime (on "
        f"macOS: brew install libomp). The cause: {' '.join(str(error).split())}"
    ) from error

Examples = tuple[np.ndarray, np.ndarray]  # a float32 matrix, and the label of each row

_MIN_ROWS_PER_THREAD = 2_000  # with fewer, synchronisation outweighs the speed-up


@dataclass(frozen=True)
class TreeSettings(Settings):
    """The settings of boosted trees.

    Parameters
    ----------
    trees : int
        The maximum number of trees in a forest.
    patience : int
        Boosting stops this many trees after the lowest validation loss.
    depth : int
        The maximum depth of a tree.
    learning_rate : float
        The shrinkage factor of each tree.
    row_share : float
        The fraction of rows that is sampled for each tree.
    column_share : float
        The fraction of columns that is sampled for each split.
    leaf_weight : float
        The minimum sum of p(1 − p) over a leaf's rows: XGBoost's `min_child_weight`.
    l2 : float
        The L2 penalty on leaf values.
    bins : int
        The maximum number of histogram bins per column.
    """

    trees: int = declare_range(1000, 1, 10**5)
    patience: int = declare_range(50, 1, 10**9)
    depth: int = declare_range(6, 1, 16)
    learning_rate: float = declare_range(0.1, 1e-4, 1)
    row_share: float = declare_range(1.0, 0.01, 1)
    column_share: float = declare_range(1.0, 0.01, 1)
    leaf_weight: float = declare_range(1.0, 0, 10**6)
    l2: float = declare_range(1.0, 0, 10**6)
    bins: int = declare_range(256, 2, 4096)


class Forest:
    """Boosted trees whose sum is the log-odds. NaN is a missing value."""

    def __init__(self, booster: xgboost.Booster) -> None:
        self._booster, self._thread_count = booster, get_thread_count()
        booster.set_param({"nthread": self._thread_count})

    @staticmethod
    def fit(
        train: Examples,
        validation: Examples,
        settings: TreeSettings,
        should_stop: Callable[[], bool] = lambda: False,
    ) -> "Forest":
        """Return the trees up to the lowest validation loss, polling `should_stop` after each."""
        return Forest.fit_all(train, validation, [settings], should_stop)[0]

    @staticmethod
    def fit_all(
        train: Examples,
        validation: Examples | None,
        all_settings: Sequence[TreeSettings],
        should_stop: Callable[[], bool],
        directions: Sequence[int] = (),
    ) -> list["Forest"]:
        """Fit a forest per settings on one set of bins. Without `validation`, none stops early.

        `directions` constrains the log-odds to rise (1) or fall (−1) with each column, or not (0).
        """
        thread_count = min(get_thread_count(), 1 + len(train[1]) // _MIN_ROWS_PER_THREAD)
        bin_count, forests = all_settings[0].bins, []
        matrices: list[xgboost.DMatrix] = [
            xgboost.QuantileDMatrix(*train, max_bin=bin_count, nthread=thread_count)
        ]
        if validation is not None:
            matrices.append(xgboost.DMatrix(validation[0], nthread=thread_count))
            signs = 1 - 2.0 * validation[1]
        shared: dict[str, Any] = {"nthread": thread_count}
        if any(directions):
            shared["monotone_constraints"] = tuple(directions)
        for settings in all_settings:
            booster = xgboost.Booster(_to_parameters(settings) | shared, matrices)
            early_stopping = EarlyStopping(settings.patience)
            for iteration in range(settings.trees):
                booster.update(matrices[0], iteration)
                loss = -float(iteration)  # without validation, the last tree is the best
                if validation is not None:
                    margins = booster.predict(matrices[1], output_margin=True)
                    loss = np.logaddexp(0, signs * margins).mean()
                early_stopping.update(loss)
                if should_stop() or early_stopping.should_stop:
                    break
            forests.append(Forest(booster[: max(early_stopping.best_iteration, 1)]))
        return forests

    def __len__(self) -> int:
        return self._booster.num_boosted_rounds()

    def predict_log_odds(self, matrix: np.ndarray) -> np.ndarray:
        margins = self._get_predictor().inplace_predict(matrix, predict_type="margin")
        return margins.astype(np.float64)

    def compute_contributions(self, matrix: np.ndarray) -> np.ndarray:
        """Return the Shapley value of each entry of `matrix` for its row's log-odds."""
        return self._get_predictor().predict(xgboost.DMatrix(matrix), pred_contribs=True)[:, :-1]

    def compute_gains(self) -> np.ndarray:
        """Return each column's total reduction of the training loss."""
        gains = self._booster.get_score(importance_type="total_gain")
        return np.array([gains.get(f"f{i}", 0.0) for i in range(self._booster.num_features())])

    def to_array(self) -> np.ndarray:
        """Return the trees as the bytes of UBJSON, a format without executable content."""
        return np.frombuffer(self._booster.save_raw("ubj"), dtype=np.uint8)

    @staticmethod
    def from_array(array: np.ndarray) -> "Forest":
        return Forest(xgboost.Booster(model_file=bytearray(array.tobytes())))

    def _get_predictor(self) -> xgboost.Booster:
        """Return a booster with the current thread count."""
        if (thread_count := get_thread_count()) != self._thread_count:
            booster = self._booster.copy()  # `set_param` on a shared booster is a data race
            booster.set_param({"nthread": thread_count})
            self._booster, self._thread_count = booster, thread_count
        return self._booster


def _to_parameters(settings: TreeSettings) -> dict[str, Any]:
    return {
        "objective": "binary:logistic",
        "max_depth": settings.depth,
        "eta": settings.learning_rate,
        "subsample": settings.row_share,
        "colsample_bynode": settings.column_share,
        "min_child_weight": settings.leaf_weight,
        "lambda": settings.l2,
        "max_bin": settings.bins,
        "seed": settings.seed,
    }
