"""The work of the rows for batches of small decompositions."""

import numpy as np
from sides import Worker
from works import Array, Work, matrices

ELEMENTS = 180_000


class Decomposition(Work):
    """Each vector's sign is arbitrary, so a side's vectors are turned the way of the expected ones."""

    def results(self, worker: Worker) -> list[Array]:
        results = super().results(worker)
        place = 1 if self.case == "eigh" else 0
        signs = np.sign(np.sum(results[place] * self.expected[place], axis=-2))
        results[place] *= signs[..., None, :]
        if self.case != "eigh":
            results[-1] *= signs[..., :, None]
        return results


def batch(case: str, n: int) -> Work:
    a = matrices(n, ELEMENTS // n**2)
    if case == "eigh":
        a = a + a.swapaxes(-1, -2)
    return Decomposition(case, [a], getattr(np.linalg, case)(a), 1e-10, len(a))
