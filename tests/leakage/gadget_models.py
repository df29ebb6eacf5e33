"""The gadgets as their papers give them, with the result of every gate written down."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

KINDS = ["isw", "parallel"]  # as in enum gadget_kind

# Summed from left to right. A digit rotates a vector of shares, and `u` is one word for all.
_PARALLEL = {
    ("refresh", 4): "x0 r0 r1",
    ("refresh", 8): "x0 r0 r1 s0 s2",
    ("multiply", 4): "x0&y0 r0 x0&y1 x1&y0 r1 x0&y2 u0",
    ("multiply", 8): "x0&y0 r0 x0&y1 x1&y0 r1 x0&y2 x2&y0 s0 x0&y3 x3&y0 s1 x0&y4 t0 t1",
}
_PARALLEL_COST = {("refresh", 4): 4, ("refresh", 8): 16, ("multiply", 4): 5, ("multiply", 8): 24}


class Gadget(NamedTuple):
    kind: str
    operation: str
    shares: int

    def __str__(self):
        return f"{self.kind}_{self.operation} on {self.shares} shares"

    @property
    def operands(self):
        return 2 if self.operation == "multiply" else 1

    @property
    def random_words(self):
        if self.kind == "isw":
            return self.shares * (self.shares - 1) // 2
        return _PARALLEL_COST[self.operation, self.shares]

    @property
    def inputs(self):
        return self.operands * self.shares + self.random_words

    def gates(self, inputs):
        """`inputs` has a row for each share of each operand, and then for each random word."""
        n, results = self.shares, []
        x, y, random = inputs[:n], inputs[n : 2 * n], inputs[self.operands * n :]

        def gate(value):
            results.append(value)
            return value

        if self.kind == "parallel":
            vectors = {"x": x, "y": y, "u": random[[-1] * n]}
            vectors |= {name: random[i * n : (i + 1) * n] for i, name in enumerate("rst")}
            total = None
            for term in _PARALLEL[self.operation, n].split():
                factors = [np.roll(vectors[name], -int(by), 0) for name, by in term.split("&")]
                value = gate(factors[0] & factors[1]) if len(factors) == 2 else factors[0]
                total = value if total is None else gate(total ^ value)
            return np.concatenate(results)

        z = [gate(x[i] & y[i]) for i in range(n)] if self.operands == 2 else list(x)
        for r, (i, j) in zip(random, combinations(range(n), 2), strict=True):
            s = r
            if self.operands == 2:
                s = gate(gate(r ^ gate(x[i] & y[j])) ^ gate(x[j] & y[i]))
            z[i], z[j] = gate(z[i] ^ r), gate(z[j] ^ s)
        return np.array(results)
