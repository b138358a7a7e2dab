"""Seeded graphs and inputs for the tests."""

import numpy as np

from fpgafc.runtime import graph as ops
from fpgafc.runtime.graph import Format, StepGraph

OPERATIONS = (
    "dense",
    "add",
    "subtract",
    "multiply",
    "concatenate",
    "relu",
    "leaky_relu",
    "quantize",
)


def random_format(rng, frac=None):
    bits, kind = int(rng.integers(2, 9)), rng.choice(["signed", "unsigned", "symmetric"])
    full = Format.of_bits(
        bits, int(rng.integers(-1, 7)) if frac is None else frac, signed=kind != "unsigned"
    )
    return Format(full.frac, -full.hi, full.hi) if kind == "symmetric" else full


def random_dense(rng, x, size, most=20):
    weights = rng.integers(-most, most + 1, (x.size, size)) * (rng.random((x.size, size)) < 0.7)
    return ops.dense(x, weights, rng.integers(-99, 100, size), x.format.frac + int(rng.integers(4)))


def narrowed(rng, node):
    """Quantize so that some values saturate and most do not."""
    format = random_format(rng, 0)
    frac = node.format.frac - (node.format.width - format.width) + int(rng.integers(4))
    return ops.quantize(node, Format(frac, format.lo, format.hi))


def random_graph(seed, size=3, states=2):
    """Every operation twice, in a random order, with every node's value in the output."""
    rng = np.random.default_rng(seed)
    sources = [ops.source(size, random_format(rng)) for _ in range(1 + states)]
    pool, shown = list(sources), []
    for op in rng.permutation(OPERATIONS * 2):
        a, b = (pool[index] for index in rng.integers(len(pool), size=2))
        node = {
            "dense": lambda a, b: random_dense(rng, a, size),
            "concatenate": lambda a, b: random_dense(rng, ops.concatenate(a, b), size),
            "relu": lambda a, b: ops.relu(a),
            "leaky_relu": lambda a, b: ops.leaky_relu(a, int(rng.integers(1, 4))),
            "quantize": lambda a, b: narrowed(rng, a),
        }.get(op, getattr(ops, op))(a, b)
        shown.append(node)
        tame = node.format.width <= 12 and -2 <= node.format.frac <= 8
        pool.append(node if tame else ops.quantize(node, random_format(rng)))
    updates = [
        (state, ops.quantize(pool[-1 - index], state.format))
        for index, state in enumerate(sources[1:])
    ]
    return StepGraph(sources[0], ops.concatenate(*shown), updates)


def mlp(sizes, input_bits=6, seed=0):
    rng = np.random.default_rng(seed)
    x = node = ops.source(sizes[0], Format.of_bits(input_bits, 3))
    for size in sizes[1:-1]:
        node = narrowed(rng, random_dense(rng, node, size, most=7))
    return StepGraph(x, random_dense(rng, node, sizes[-1], most=7))


def delay_line(size, taps, bits=8):
    """Its output depends on the newest and on the oldest sample that it keeps."""
    chain = [ops.source(size, Format.of_bits(bits, 0)) for _ in range(taps + 1)]
    return StepGraph(
        chain[0], ops.subtract(chain[0], chain[-1]), list(zip(chain[1:], chain, strict=False))
    )


def random_codes(graph, rows, seed=0):
    """Uniform codes, of which a fifth are at an end of the range."""
    rng, format = np.random.default_rng(seed), graph.x.format
    codes = rng.integers(format.lo, format.hi + 1, (rows, graph.x.size))
    return np.where(
        rng.random(codes.shape) < 0.2, rng.choice([format.lo, format.hi], codes.shape), codes
    )
