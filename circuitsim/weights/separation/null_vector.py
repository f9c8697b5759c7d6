"""An exact dependence among the columns of a matrix of -1, 0 and 1, by Dixon's lifting.

Its entries can have several bits for each column, so elimination on whole numbers takes minutes at a few
hundred columns. Instead, eliminate once modulo a prime, get the solution digit by digit in that base, and
recover the fractions from enough digits.
"""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np

from circuitsim.weights.separation.demands import Array

# Small enough that 2^15 products of two residues add up within 64 bits.
_PRIME = 16_777_213


def null_vector(matrix: Array) -> list[int] | None:
    """Coprime integers, none negative, that combine the leading columns to zero; None if there are none.

    >>> null_vector(np.array([[1, -1, 0], [1, 1, -1]]))
    [1, 1, 2]
    """
    matrix = matrix.astype(np.int64)
    inverse = _left_inverse(matrix)
    rank = len(inverse)
    if rank == matrix.shape[1]:
        return None
    # By Hadamard's inequality, no numerator or denominator of the solution is larger.
    bound = math.isqrt(len(matrix) ** rank) + 1
    solution, modulus, rest = np.zeros(rank, object), 1, -matrix[:, rank]
    while modulus <= 2 * bound**2:
        digits = inverse @ (rest % _PRIME) % _PRIME
        rest = (rest - matrix[:, :rank] @ digits) // _PRIME
        solution += digits.astype(object) * modulus
        modulus *= _PRIME
    common = 1
    for entry in solution:
        common *= Fraction(entry * common % modulus, modulus).limit_denominator(bound).denominator
    vector = [*(solution * common % modulus), common, *[0] * (matrix.shape[1] - rank - 1)]
    # A negative entry has come out as a huge one, and fails here.
    return None if any(matrix.astype(object) @ np.array(vector, object)) else vector


def _left_inverse(matrix: Array) -> Array:
    """Modulo the prime, for as many of the leading columns as are independent."""
    height, width = matrix.shape
    work = np.hstack([matrix, np.eye(height, dtype=np.int64)])
    rank = 0
    while rank < width and len(pivots := rank + np.flatnonzero(work[rank:, rank] % _PRIME)):
        work[[rank, pivots[0]]] = work[[pivots[0], rank]]
        line = work[rank, rank:] % _PRIME * pow(int(work[rank, rank]), -1, _PRIME) % _PRIME
        work[:, rank:] -= np.outer(work[:, rank] % _PRIME, line)
        work[rank, rank:] = line
        rank += 1
    return np.array(work[:rank, width:] % _PRIME)
