"""The step graph as C. The compiler vectorises its small fixed loops, for NEON as for SSE."""

from __future__ import annotations

import numpy as np

from fpgafc.runtime.graph import Node, StepGraph

# Up to this share of weights that are not zero, and this many, writing each out beats a loop.
_SPARSE, _MOST_WRITTEN_OUT = 0.7, 1000
_MACROS = """
#define EACH(i, n) for (int i = 0; i < (n); i++)
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define FAST __attribute__((flatten, target_clones("avx2", "default")))
#else
#define FAST
#endif
"""
_RUN = """
FAST void run(int count, const int32_t *x, const int32_t *streams, const uint8_t *fresh,
         code *states, int64_t *y) {
  for (int row = 0; row < count; row++, x += INPUTS, y += OUTPUTS) {
    code *state = states + streams[row] * STATE;
    if (fresh[row]) memset(state, 0, STATE * sizeof(code));
    step(x, state, y);
  }
}
"""


def code_type(graph: StepGraph) -> type:
    """32 bits where they hold every value, a shift for alignment and a rounding half included."""
    widest = max(
        max([node.format.width] + [arg.format.width + abs(_shift(node, arg)) for arg in node.args])
        if node.op == "quantize"
        else node.format.width
        for node in graph.nodes
    )
    return np.int32 if widest <= 30 else np.int64


def graph_in_c(graph: StepGraph) -> str:
    names = {node: f"v{index}" for index, node in enumerate(graph.nodes)}
    offsets = np.cumsum([0] + [state.size for state in graph.states]).tolist()
    reads = ["x[i]", *(f"state[{offset} + i]" for offset in offsets)]
    lines = []
    for index, (node, name) in enumerate(names.items()):
        lines.append(f"code {name}[{node.size}];")
        if node.op == "dense":
            lines += _dense(node, name, names[node.args[0]])
            continue
        value = _element(node, [names[arg] for arg in node.args]) if node.args else reads[index]
        lines.append(f"EACH(i, {node.size}) {name}[i] = {value};")
    for place, node in zip(["y[i]", *reads[1:]], graph.results):
        lines.append(f"EACH(i, {node.size}) {place} = {names[node]}[i];")
    return "\n".join(
        [
            "#include <stdint.h>\n#include <string.h>",
            f"typedef {np.dtype(code_type(graph)).name}_t code;",
            f"enum {{ INPUTS = {graph.x.size}, OUTPUTS = {graph.y.size}, STATE = {offsets[-1]} }};",
            _MACROS,
            "static inline code most(code a, code b) { return a > b ? a : b; }",
            "static inline code least(code a, code b) { return a < b ? a : b; }",
            "static inline void step(const int32_t *x, code *state, int64_t *y) {",
            *(f"  {line}" for line in lines),
            "}",
            _RUN,
        ]
    )


def _shift(node: Node, arg: Node) -> int:
    return node.format.frac - arg.format.frac


def _dense(node: Node, name: str, x: str) -> list[str]:
    weights, bias = node.attrs["weights"], node.attrs["bias"]
    if np.count_nonzero(weights) <= min(_SPARSE * weights.size + node.size, _MOST_WRITTEN_OUT):
        sums = (
            "".join(f" + {x}[{k}] * (code){column[k]}" for k in np.flatnonzero(column))
            for column in weights.T
        )
        return [f"{name}[{i}] = {bias[i]}{terms};" for i, terms in enumerate(sums)]
    # 16-bit factors let the compiler use widening multiplies.
    short = np.abs(weights).max() < 1 << 15 and node.args[0].format.width < 16
    factor = "int16_t" if short else "code"
    table = str(weights.tolist()).replace("[", "{").replace("]", "}")
    return [
        f"static const {factor} {name}_w[][{node.size}] = {table};",
        f"static const code {name}_b[] = {{{str(bias.tolist())[1:-1]}}};",
        f"memcpy({name}, {name}_b, sizeof {name});",
        '_Pragma("GCC unroll 1")',
        f"EACH(k, {len(weights)})",
        '  _Pragma("GCC unroll 1")',
        f"  EACH(i, {node.size}) {name}[i] += (code)({factor}){x}[k] * {name}_w[k][i];",
    ]


def _element(node: Node, args: list[str]) -> str:
    def aligned(position: int, index: str = "i") -> str:
        factor = 1 << max(_shift(node, node.args[position]), 0)
        return f"{args[position]}[{index}] * {factor}"

    a = f"{args[0]}[i]"
    if node.op == "multiply":
        return f"{a} * {args[1]}[i]"
    if node.op in ("relu", "leaky_relu"):
        return f"most({aligned(0)}, {a if node.attrs else 0})"
    if node.op == "quantize":
        drop = -_shift(node, node.args[0])
        half_even = f"({a} + {(1 << max(drop, 1) - 1) - 1} + ({a} >> {drop} & 1)) >> {drop}"
        value = half_even if drop > 0 else aligned(0)
        return f"least(most({value}, {node.format.lo}), {node.format.hi})"
    if node.op == "concatenate":
        split = node.args[0].size
        return f"i < {split} ? {aligned(0)} : {aligned(1, f'i - {split}')}"
    return f"{aligned(0)} {'+' if node.op == 'add' else '-'} {aligned(1)}"
