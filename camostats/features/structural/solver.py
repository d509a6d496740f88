"""PageRank in one relation, as a symmetric linear system solved by conjugate gradients."""

from collections.abc import Callable
from typing import Any

import numpy as np

from camostats.cluster import Engine
from camostats.core import Relation, compute_quantization_step
from camostats.errors import CamostatsError
from camostats.parallel import fastmath_kernel, kernel, map_blocks, track_progress

SOLVER_BYTES_PER_NODE = 56  # the vectors, and the sort that merges ties

# Bounds each node's relative error. After merging ties and normalising, the L1 error is < 1e-9.
_TOLERANCE = 1e-10
MAX_ITERATIONS = 10_000
# Constant, so that dot products are independent of the thread count.
_NODES_PER_BLOCK = 2**17


def solve_pagerank(relation: Relation, damping: float, engine: Engine, name: str) -> np.ndarray:
    """Solve M x = 1 for M = D - damping * A and D = diag(max(degree, 1)); return D x, normalised.

    The method is conjugate gradients, preconditioned by D. With residual r and direction p::

        while max|r| > tolerance:
            p = r / D + beta * p
            alpha = (p @ r) / (p @ M p)
            x += alpha * p
            r -= alpha * M p
            beta = -((r / D) @ M p) / (p @ M p)

    The inverse of M is non-negative, so max|r| bounds the relative error of every node.

    p is quantised to float32, which halves the memory traffic of A p, and to multiples of a power
    of two, which makes its sums exact. These forms of alpha and beta hold for any p, so the
    quantisation costs no accuracy.
    """
    diagonal = np.maximum(relation.degrees, 1, dtype=np.float64)
    # This initial guess is exact on isolated nodes and on regular components, such as cliques.
    solution = np.where(relation.degrees > 0, 1 / (1 - damping), 1.0) / diagonal
    product = np.empty(relation.n_nodes)
    engine.multiply(relation, solution, product)
    residual = 1 - diagonal * solution + damping * product
    _initialise_from_degrees(relation.degrees, damping, solution, residual)
    # r / D and M p are never needed at the same time, so they use one buffer.
    preconditioned = np.divide(residual, diagonal, out=product)
    direction = np.zeros(relation.n_nodes, np.float32)
    residual_norm, direction_bound, beta = float(np.abs(residual).max(initial=0)), 0.0, 0.0

    update_direction = bind_blocks(_update_direction, direction, preconditioned)
    apply_system_matrix = bind_blocks(_apply_system_matrix, diagonal, direction, product, residual)
    update_solution = bind_blocks(
        _update_solution, diagonal, direction, product, residual, solution
    )
    with track_progress(f"PageRank {name}") as advance:
        for _ in range(MAX_ITERATIONS):
            if residual_norm <= _TOLERANCE:
                solution *= diagonal
                return normalize_ranks(solution)

            direction_bound = residual_norm + abs(beta) * direction_bound
            quantum = compute_quantization_step(direction_bound)
            update_direction(beta, quantum)

            engine.multiply(relation, direction, product, is_quantized=True)
            p_dot_r, p_dot_mp = map(sum, zip(*apply_system_matrix(float(damping)), strict=True))
            alpha = p_dot_r / p_dot_mp

            block_z_dot_mp, block_norms = zip(*update_solution(alpha), strict=True)
            beta = -sum(block_z_dot_mp) / p_dot_mp
            residual_norm = max(block_norms)
            advance(status=f"residual {residual_norm:.0e}")
    raise make_convergence_error(name, damping)


def normalize_ranks(ranks: np.ndarray) -> np.ndarray:
    """Merge the ties within the solvers' accuracy in place, and return `ranks` scaled to sum 1."""
    _merge_ties(ranks, np.argsort(ranks), 1 + 2 * _TOLERANCE)
    return ranks / ranks.sum()


def make_convergence_error(name: str, damping: float) -> CamostatsError:
    return CamostatsError(
        f"PageRank {name} did not converge in {MAX_ITERATIONS:,} iterations with "
        f"damping={damping}; use a lower damping"
    )


def bind_blocks(function: Callable[..., Any], *vectors: np.ndarray) -> Callable[..., list[Any]]:
    """Return a function of scalars that calls `function` on each block of `vectors` in parallel."""
    starts = range(0, len(vectors[0]), _NODES_PER_BLOCK)
    blocks = [(start, start + _NODES_PER_BLOCK) for start in starts]
    views = {start: [vector[start:stop] for vector in vectors] for start, stop in blocks}
    return lambda *scalars: map_blocks(lambda start, _: function(*views[start], *scalars), blocks)


def _initialise_from_degrees(
    degrees: np.ndarray, damping: float, solution: np.ndarray, residual: np.ndarray
) -> None:
    """Move the initial guess towards PageRank ∝ degree, if that halves the residual.

    That is nearly exact on fast-mixing graphs, and needs no product because A 1 = degrees.
    """
    if not (has_edges := degrees > 0).any():
        return
    mean_degree = degrees.sum() / np.count_nonzero(has_edges)
    new_residual = np.where(
        has_edges, (1 - damping) * residual + damping * (1 - degrees / mean_degree), 0
    )
    if np.abs(new_residual).max() < np.abs(residual).max() / 2:
        offset = damping / (1 - damping) / mean_degree
        np.copyto(solution, (1 - damping) * solution + offset, where=has_edges)
        residual[:] = new_residual


@kernel
def _update_direction(
    direction: np.ndarray, preconditioned: np.ndarray, beta: float, quantum: float
) -> None:
    """Set p = r / D + beta * p, rounded to a multiple of `quantum`. Arrays have shape (N,)."""
    for node in range(len(direction)):
        exact = preconditioned[node] + beta * direction[node]
        direction[node] = np.rint(exact * (1 / quantum)) * quantum


@fastmath_kernel
def _apply_system_matrix(
    diagonal: np.ndarray,
    direction: np.ndarray,
    product: np.ndarray,
    residual: np.ndarray,
    damping: float,
) -> tuple[float, float]:
    """Turn `product` from A p into M p, and return p @ r and p @ M p. Arrays have shape (N,)."""
    p_dot_r = p_dot_mp = 0.0
    for node in range(len(diagonal)):
        product[node] = diagonal[node] * direction[node] - damping * product[node]
        p_dot_r += direction[node] * residual[node]
        p_dot_mp += direction[node] * product[node]
    return p_dot_r, p_dot_mp


@fastmath_kernel
def _update_solution(
    diagonal: np.ndarray,
    direction: np.ndarray,
    product: np.ndarray,
    residual: np.ndarray,
    solution: np.ndarray,
    alpha: float,
) -> tuple[float, float]:
    """Set x += alpha * p and r -= alpha * M p, and turn `product` from M p into z = r / D.

    Return z @ M p and max|r|. Arrays have shape (N,).
    """
    z_dot_mp = residual_norm = 0.0
    for node in range(len(diagonal)):
        solution[node] += alpha * direction[node]
        residual[node] -= alpha * product[node]
        preconditioned = residual[node] / diagonal[node]
        z_dot_mp += preconditioned * product[node]
        product[node] = preconditioned
        residual_norm = max(residual_norm, abs(residual[node]))
    return z_dot_mp, residual_norm


@kernel
def _merge_ties(values: np.ndarray, order: np.ndarray, max_ratio: float) -> None:
    """Set each run of `values[order]` within `max_ratio` of its first value to that value."""
    run_value = 0.0
    for node in order:
        if values[node] > run_value * max_ratio:
            run_value = values[node]
        values[node] = run_value
