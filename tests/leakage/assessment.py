"""Simulated traces, fixed against random. Each bit lane of the machine is one trace."""

import numpy as np

from .recorder import LANES, add_weights
from .welch import summarise, threshold, welch

NOISE = 0.5  # its standard deviation, where a set bit leaks 1
ALL_MASKS = range(1 << 31)


def _tiles(stretch, traces, fixed, random, dropped):
    """Keys vary in the random class too, or else the key schedule would go untested."""
    rows = 1 if fixed else LANES
    for _ in range(traces // LANES):
        inputs = np.random.default_rng(0) if fixed else random
        keys = inputs.integers(0, 256, (rows, stretch.key_size), np.uint8)
        blocks = inputs.integers(0, 256, (rows, stretch.block_size), np.uint8)
        yield stretch.run(random.bytes(32), keys, blocks, dropped)[0]


def _summarise_noisy(words, groups, random):
    """A sample is the Hamming weight of a group's bits, plus noise."""
    parts = []
    for group in groups:
        weights = np.unpackbits(words[group].view(np.uint8), axis=1).sum(0, np.float32)
        parts.append(summarise(weights + NOISE * random.standard_normal(len(weights), np.float32)))
    means, variances, counts = zip(*parts, strict=True)
    return np.transpose(means), np.transpose(variances), counts[0]


def assess(stretch, traces, dropped=range(0), seed=1):
    """t by (order, position): for each value alone, and for each gate's shares together."""
    random = np.random.default_rng(seed)
    classes = [
        np.stack(list(_tiles(stretch, traces, fixed, random, dropped)), axis=1)
        for fixed in [True, False]
    ]
    return [
        welch(*(_summarise_noisy(words, groups, random) for words in classes))
        for groups in [np.arange(stretch.size)[:, None], stretch.sharings]
    ]


def assess_first_order(stretch, traces, dropped=range(0), seed=1):
    """t by (order 1, position) without noise, which is stricter and needs only a count of ones."""
    random = np.random.default_rng(seed)
    classes = []
    for fixed in [True, False]:
        ones, count = np.zeros(stretch.size, np.uint32), 0
        for values in _tiles(stretch, traces, fixed, random, dropped):
            add_weights(ones, values)
            count += LANES
        mean = ones / count
        classes.append((mean, mean * (1 - mean) * count / (count - 1), count))
    return welch(*classes)[None]


def leaking_orders(t):
    assert not np.isnan(t).any()
    return [order for order, row in enumerate(abs(t), 1) if row.max() > threshold(t.size)]
