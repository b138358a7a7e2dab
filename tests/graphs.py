"""Seeded graphs and inputs for the tests."""

from fractions import Fraction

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


def random_graph(seed, x=None, size=3, states=2):
    """Every operation twice, in a random order, with every node's value in the output."""
    rng = np.random.default_rng(seed)
    sources = [ops.source(size, random_format(rng)) for _ in range(1 + states)]
    sources[0] = x or sources[0]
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
    rng, (lo, hi) = np.random.default_rng(seed), graph.x.bounds.astype(int)
    shape = (rows, graph.x.size)
    ends = np.where(rng.random(shape) < 0.5, lo, hi)
    return np.where(rng.random(shape) < 0.2, ends, rng.integers(lo, hi + 1, shape))


def with_one_weight_changed(graph, layer=-1):
    """The largest weight of one matrix, one step larger."""
    document = graph.to_json()
    node = [node for node in document["nodes"] if node["op"] == "dense"][layer]
    weights = np.array(node["weights"])
    weights.flat[np.abs(weights).argmax()] += 1
    node["weights"] = weights.tolist()
    return StepGraph.from_json(document)


def exact_step(graph, x, state):
    """The definition of each operation, in rational arithmetic, for one row."""

    def rule(node, a, b=None):
        unit = Fraction(2) ** -node.format.frac
        if node.op == "dense":
            codes = a / Fraction(2) ** -node.args[0].format.frac
            value = (
                codes @ node.attrs["weights"].astype(object) + node.attrs["bias"].tolist()
            ) * unit
        elif node.op == "quantize":
            value = np.array(
                [min(max(round(v / unit), node.format.lo), node.format.hi) * unit for v in a]
            )
        elif node.op in ("relu", "leaky_relu"):
            slope = Fraction(1, 2 ** node.attrs["shift"]) if node.attrs else 0
            value = np.where(a > 0, a, a * slope)
        else:
            value = (
                np.concatenate([a, b]) if node.op == "concatenate" else getattr(np, node.op)(a, b)
            )
        assert all(node.format.lo <= v / unit <= node.format.hi for v in value), "bounds are wrong"
        return value

    codes = iter([*x, *state])
    sources = [
        np.array([int(next(codes)) * Fraction(2) ** -node.format.frac for _ in range(node.size)])
        for node in graph.sources
    ]
    y, *updates = (
        [int(v * Fraction(2) ** node.format.frac) for v in values]
        for node, values in zip(graph.results, graph.evaluate(rule, sources), strict=True)
    )
    return y, [code for update in updates for code in update]


def side_by_side(seeds):
    """Many random graphs on one sample, so that one compilation tries them all."""
    x = ops.source(3, Format.of_bits(8, 4), bits=[8, 5, 7])
    parts = [random_graph(seed, x) for seed in seeds]
    updates = [pair for part in parts for pair in zip(part.states, part.results[1:], strict=True)]
    # Each graph is summed with odd weights, so that a wrong bit anywhere changes the sum.
    rng = np.random.default_rng(seeds[0])
    odd = [2 * rng.integers(1, 4, (part.y.size, 1)) - 1 for part in parts]
    sums = [ops.dense(p.y, w, np.zeros(1, int), 0) for p, w in zip(parts, odd, strict=True)]
    return StepGraph(x, ops.concatenate(*sums), updates)
