"""Axes for short codes. Each (d, width) matrix never lengthens a difference in its norm."""

import itertools
import math

import numpy as np


def principal(sample: np.ndarray, width: int) -> np.ndarray:
    """Nearly the first principal axes of a centred float32 sample, by one round of subspace iteration."""
    if 2 * width > sample.shape[1]:
        return np.linalg.eigh(sample.T @ sample)[1][:, : -width - 1 : -1]
    basis = np.linalg.qr(sample.T @ (sample @ sample[:width].T))[0]
    projected = sample @ basis
    return basis @ np.linalg.eigh(projected.T @ projected)[1][:, ::-1]


def evened(axes: np.ndarray, ends: tuple[int, ...]) -> np.ndarray:
    """Turn each stage's axes so as to even out their variances, so that one unit suits them all."""
    return np.hstack([axes[:, a:b] @ _cosine_basis(b - a) for a, b in itertools.pairwise((0, *ends))])


def _cosine_basis(width: int) -> np.ndarray:
    odd = np.arange(width) + 0.5
    return (np.cos(np.outer(odd, odd * (math.pi / width))) * math.sqrt(2 / width)).astype(np.float32)


def no_longer(axes: np.ndarray) -> np.ndarray:
    """Shrink nearly orthonormal axes by Gershgorin's bound on their largest singular value."""
    exact = axes.astype(np.float64)
    stretch = math.sqrt(max(np.abs(exact.T @ exact).sum(axis=1).max(initial=0), 1))
    return (exact / (stretch * (1 + 1e-5))).astype(np.float32)


def groups(covariance: np.ndarray, width: int, norm: float) -> np.ndarray:
    """Sums over groups of correlated columns, as blocks are in an image; those that vary most come first.

    By Hölder's inequality, |sum of m values| * m^(1/p - 1) is at most their p-norm.
    """
    spread = np.sqrt(covariance.diagonal()) + 1e-20
    covered = np.zeros_like(spread)
    group = np.zeros(len(spread), int)
    for number in range(width):
        leader = np.argmax(spread * (1 - covered))
        correlation = covariance[leader] / spread / spread[leader]
        group[correlation > covered] = number
        covered = np.maximum(covered, correlation)
    members = group[:, None] == np.arange(width)
    sums = (members * np.maximum(members.sum(axis=0), 1) ** (1 / norm - 1) * (1 - 1e-6)).astype(np.float32)
    return sums[:, np.argsort(-np.einsum("ij,ij->j", sums, covariance @ sums))]
