"""PageRank in a directed or weighted relation, by the power method and BiCGSTAB."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from camostats.cluster import Engine
from camostats.core import DirectedRelation
from camostats.features.structural import solver
from camostats.parallel import fastmath_kernel, track_progress

DIRECTED_SOLVER_BYTES_PER_NODE = 104  # the vectors, and the sort that merges ties

_TOLERANCE = 5e-10  # bounds the L1 error. After merging ties and normalising, it is < 1e-9
_MAX_POWER_RATE = 0.55  # at a higher ratio of successive residuals, BiCGSTAB is faster
_MIN_POWER_STEPS = 4  # the first ratios do not predict the later ones
_RESTART_ITERATIONS = 50
_MAX_RESIDUAL_NORM = 1e6  # BiCGSTAB has diverged
_FIXED_POINT_BITS = 62


def solve_directed_pagerank(
    relation: DirectedRelation, damping: float, engine: Engine, name: str
) -> np.ndarray:
    """Solve M x = 1 / N, where P holds each edge's fraction of its source's out-strength::

        M x = x - damping * P x + mean(damping * P x)

    The last term spreads the mass of the dangling nodes, and makes x sum to 1. With the residual
    r, x + r is a step of the power method, and its L1 error is at most::

        |r|₁ * damping / (1 - damping)

    The power method is fastest on graphs that mix quickly; otherwise BiCGSTAB takes over. That can
    stall or break down, as on a long path, and is dropped once a run of it reduces |r|₁ by less
    than the power method guarantees. Unlike Gauss-Seidel, neither depends on the order of the
    nodes, so structurally equivalent nodes tie.
    """
    if not relation.n_nodes:
        return np.empty(0)
    tolerance = _TOLERANCE * (1 - damping)
    with track_progress(f"PageRank {name}") as advance:
        system = _System(relation, float(damping), engine, advance)
        norm, rate, can_accelerate = system.take_power_step(), 0.0, True
        while not norm * damping <= tolerance:
            previous_norm, previous_count = norm, system.product_count
            if previous_count >= solver.MAX_ITERATIONS:
                raise solver.make_convergence_error(name, damping)
            if can_accelerate and rate > _MAX_POWER_RATE and previous_count >= _MIN_POWER_STEPS:
                checkpoint = system.solution.copy()
                system.run_bicgstab(norm, tolerance / damping)
                norm = system.take_power_step()
                can_accelerate = norm < previous_norm * damping ** (
                    system.product_count - previous_count
                )
                if not norm < previous_norm:
                    system.solution[:], norm = checkpoint, previous_norm
                    system.scale = 0
            else:
                norm = system.take_power_step()
                rate = norm / previous_norm
    ranks = system.solution
    del system
    return solver.normalize_ranks(ranks)


class _System:
    """The matrix M, and the vectors of shape (N,) on which the solver operates."""

    def __init__(
        self, relation: DirectedRelation, damping: float, engine: Engine, advance: Callable
    ) -> None:
        self.relation, self.damping, self.engine, self.advance = relation, damping, engine, advance
        strengths = relation.out_strengths
        self.inverse_strengths = 1 / np.where(strengths > 0, strengths, np.inf)
        self.solution = np.full(relation.n_nodes, 1 / relation.n_nodes)
        self.residual, self.shadow, self.scaled = np.zeros((3, relation.n_nodes))
        self.product_count = 0
        # `scaled` is `scale` * values / strength; `mass` sums values over the non-dangling nodes.
        self.scale = self.mass = 0.0

    def take_power_step(self) -> float:
        """Set r = 1 / N - M x, add it to x, and return |r|₁."""
        if not self.scale:  # otherwise the previous step has already scaled x
            self._scale_vector(self.solution, 2 * float(np.abs(self.solution).sum()))
        factor, mean = self._multiply_scaled(self.residual)
        vectors = [self.solution, self.residual, self.inverse_strengths, self.scaled]
        offset = 1 / len(self.solution) - mean
        norm, self.mass = _sum_blocks(_finish_power_step, vectors, factor, offset, self.scale)
        return norm

    def multiply(self, values: np.ndarray, norm: float, out: np.ndarray) -> list[float]:
        """Set `out` = M `values`. Return its dot products with the shadow, `values` and itself."""
        self._scale_vector(values, norm)
        factor, mean = self._multiply_scaled(out)
        self.scale = 0
        return _sum_blocks(_finish_product, [values, self.shadow, out], factor, mean)

    def _scale_vector(self, values: np.ndarray, norm: float) -> None:
        """`norm` is at least |values|₁, which bounds every sum of the fixed-point product."""
        self.scale = math.ldexp(1, _FIXED_POINT_BITS - math.frexp(norm)[1])
        vectors = [values, self.inverse_strengths, self.scaled]
        [self.mass] = _sum_blocks(_scale_values, vectors, self.scale)

    def _multiply_scaled(self, out: np.ndarray) -> tuple[float, float]:
        """Return the factor that turns `out` into damping * P values, and the mean of that."""
        self.engine.multiply_directed(self.relation, self.scaled, out)
        self.product_count += 1
        self.advance()
        return self.damping / self.scale, self.damping * self.mass / len(out)

    def run_bicgstab(self, norm: float, tolerance: float) -> None:
        """Improve x until |r|₁ <= `tolerance`, a breakdown or a restart. `norm` is |r|₁."""
        x, r = self.solution, self.residual
        x -= r  # r is the residual before the last step of the power method
        self.shadow[:] = r
        p, (v, t), p_norm = r.copy(), np.empty((2, len(r))), norm
        rho = float(np.square(r).sum())
        for _ in range(_RESTART_ITERATIONS):
            shadow_dot_v, _, _ = self.multiply(p, p_norm, v)
            if not (rho and shadow_dot_v):
                return
            alpha = rho / shadow_dot_v
            norm, _ = _sum_blocks(_take_step, [x, r, p, v, self.shadow], alpha)
            if not tolerance < norm < _MAX_RESIDUAL_NORM:
                return
            _, r_dot_t, t_dot_t = self.multiply(r, norm, t)
            omega = r_dot_t / t_dot_t
            norm, next_rho = _sum_blocks(_take_step, [x, r, r, t, self.shadow], omega)
            if not (omega and tolerance < norm < _MAX_RESIDUAL_NORM):
                return
            beta, rho = next_rho / rho * alpha / omega, next_rho
            [p_norm] = _sum_blocks(_update_direction, [p, r, v], beta, omega)


def _sum_blocks(function: Callable[..., Any], vectors: list[np.ndarray], *scalars: float) -> list:
    """Call `function` on each block of `vectors`, and sum its results in a fixed order."""
    return [
        sum(terms) for terms in zip(*solver.bind_blocks(function, *vectors)(*scalars), strict=True)
    ]


@fastmath_kernel
def _scale_values(
    values: np.ndarray, inverse_strengths: np.ndarray, out: np.ndarray, scale: float
) -> tuple[float]:
    """Set out = values * scale / strength. Return the sum of `values` over non-dangling nodes."""
    mass = 0.0
    for node in range(len(values)):
        out[node] = values[node] * scale * inverse_strengths[node]
        mass += values[node] if inverse_strengths[node] > 0 else 0.0
    return (mass,)


@fastmath_kernel
def _finish_power_step(
    solution: np.ndarray,
    residual: np.ndarray,
    inverse_strengths: np.ndarray,
    scaled: np.ndarray,
    factor: float,
    offset: float,
    scale: float,
) -> tuple[float, float]:
    """Update x from the product in `residual`, and scale it. Return |r|₁ and the new mass."""
    norm = mass = 0.0
    for node in range(len(solution)):
        rank = factor * residual[node] + offset
        residual[node], solution[node] = rank - solution[node], rank
        scaled[node] = rank * scale * inverse_strengths[node]
        norm += abs(residual[node])
        mass += rank if inverse_strengths[node] > 0 else 0.0
    return norm, mass


@fastmath_kernel
def _finish_product(
    values: np.ndarray, shadow: np.ndarray, out: np.ndarray, factor: float, mean: float
) -> tuple[float, float, float]:
    """Set out = values - factor * out + mean. Return shadow @ out, values @ out and out @ out."""
    shadow_dot = values_dot = out_dot = 0.0
    for node in range(len(values)):
        out[node] = product = values[node] - factor * out[node] + mean
        shadow_dot += shadow[node] * product
        values_dot += values[node] * product
        out_dot += product * product
    return shadow_dot, values_dot, out_dot


@fastmath_kernel
def _take_step(
    solution: np.ndarray,
    residual: np.ndarray,
    direction: np.ndarray,
    product: np.ndarray,
    shadow: np.ndarray,
    step: float,
) -> tuple[float, float]:
    """Set x += step * direction, and then r -= step * product. Return |r|₁ and shadow @ r."""
    for node in range(len(solution)):
        solution[node] += step * direction[node]
    norm = shadow_dot = 0.0
    for node in range(len(solution)):  # a separate loop, since `direction` can be `residual`
        residual[node] -= step * product[node]
        norm += abs(residual[node])
        shadow_dot += shadow[node] * residual[node]
    return norm, shadow_dot


@fastmath_kernel
def _update_direction(
    direction: np.ndarray, residual: np.ndarray, product: np.ndarray, beta: float, omega: float
) -> tuple[float]:
    """Set p = r + beta * (p - omega * M p), and return |p|₁."""
    norm = 0.0
    for node in range(len(direction)):
        direction[node] = residual[node] + beta * (direction[node] - omega * product[node])
        norm += abs(direction[node])
    return (norm,)
