import numpy as np
import pytest
from graphs import delay_line, exact_step, random_codes, random_graph, with_one_weight_changed

from fpgafc.runtime import graph as ops
from fpgafc.runtime.cpu import CpuEngine
from fpgafc.runtime.errors import InputError
from fpgafc.runtime.graph import Format, StepGraph
from fpgafc.runtime.wire import Layout


@pytest.mark.parametrize("seed", range(25))
def test_numpy_follows_the_definition_of_every_operation(seed):
    graph = random_graph(seed)
    codes, state = random_codes(graph, 40, seed), [0] * graph.state_size
    for x, found in zip(codes, CpuEngine(graph).run(codes), strict=True):
        expected, state = exact_step(graph, x, state)
        assert found.tolist() == expected


def test_interleaved_streams_are_independent():
    graph, rng = random_graph(1), np.random.default_rng(0)
    codes, streams = random_codes(graph, 300), rng.choice([0, 7, 511], 300)
    together = CpuEngine(graph).run(codes, streams)
    for stream in (0, 7, 511):
        alone = CpuEngine(graph).run(codes[streams == stream])
        np.testing.assert_array_equal(together[streams == stream], alone)


def test_a_fresh_row_forgets_the_past():
    graph = delay_line(size=2, taps=5)
    codes = random_codes(graph, 40)
    restarted = CpuEngine(graph).run(codes, fresh=np.arange(40) == 20)[20:]
    np.testing.assert_array_equal(restarted, CpuEngine(graph).run(codes[20:]))
    assert (restarted != CpuEngine(graph).run(codes)[20:]).any()


@pytest.mark.parametrize("seed", range(5))
def test_json_keeps_the_graph_and_the_fingerprint_tells_graphs_apart(seed):
    graph = random_graph(seed)
    copy, codes = StepGraph.from_json(graph.to_json()), random_codes(graph, 50)
    np.testing.assert_array_equal(CpuEngine(copy).run(codes), CpuEngine(graph).run(codes))
    assert copy.fingerprint == graph.fingerprint != with_one_weight_changed(graph).fingerprint


@pytest.mark.parametrize("seed", range(20))
def test_packing_matches_big_integers(seed):
    rng = np.random.default_rng(seed)
    formats = [
        Format.of_bits(int(bits), 0, signed=bool(rng.integers(2)))
        for bits in rng.integers(1, 49, rng.integers(1, 30))
    ]
    layout = Layout(formats)
    codes = np.column_stack([rng.integers(f.lo, f.hi + 1, 8) for f in formats])
    beats = layout.pack(codes)
    for row, packed in zip(codes.tolist(), beats, strict=True):
        word = 0
        for code, format in zip(row[::-1], formats[::-1], strict=True):
            word = word << format.width | code % (1 << format.width)
        assert int.from_bytes(packed.tobytes(), "little") == word
    np.testing.assert_array_equal(layout.unpack(beats), codes)


def test_what_cannot_be_exact_is_refused():
    wide = ops.source(1, Format.of_bits(24, 0))
    with pytest.raises(ValueError, match="limit is 48 bits"):
        ops.multiply(ops.multiply(wide, wide), wide)
    with pytest.raises(ValueError, match="whole number of bits"):
        ops.quantize(wide, Format(0, 0, 100))
    engine = CpuEngine(StepGraph(wide, wide))
    with pytest.raises(InputError, match="outside the bits"):
        engine.run([[1 << 23]])
    with pytest.raises(InputError, match="from 0 to 511"):
        engine.run([[0]], streams=512)
