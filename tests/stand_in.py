"""A core with the ports of an HLS core, whose latency and readiness change at random."""

from graphs import delay_line

from fpgafc.runtime.wire import WireFormat

# Two beats in and two out: y = x - state, and the next state is x.
GRAPH = delay_line(size=14, taps=1, bits=8)


def stand_in_core(most_latency):
    wire = WireFormat(GRAPH)
    lanes = [
        (f"$signed(w[{8 * k + 7}:{8 * k}])", f"$signed(w[{8 * k + 119}:{8 * k + 112}])")
        for k in range(14)
    ]
    differences = "\n".join(f"wire [8:0] d{k} = {a} - {b};" for k, (a, b) in enumerate(lanes))
    outputs = ", ".join(f"d{k}" for k in reversed(range(14)))
    return f"""
module fpgafc_core(input ap_clk, input ap_rst_n,
    input [{wire.core_in_port_bits - 1}:0] sample_TDATA, input sample_TVALID, output sample_TREADY,
    output [{wire.core_out_port_bits - 1}:0] result_TDATA,
    output result_TVALID, input result_TREADY);
  reg [30:0] noise = 1;
  reg [31:0] now = 0;
  reg [7:0] head, tail;
  reg [223:0] words [0:255];
  reg [31:0] due [0:255];
  wire [223:0] w = words[head];
  {differences}
  // Padding is set on purpose: the shell must not read it.
  assign result_TDATA = {{2'b11, w[111:0], {outputs}}};
  assign sample_TREADY = ap_rst_n & (noise[3] | noise[9]);
  assign result_TVALID = head != tail && now >= due[head];
  always @(posedge ap_clk) begin
    now <= now + 1;
    noise <= {{noise[29:0], noise[30] ^ noise[27]}};
    if (sample_TVALID && sample_TREADY) begin
      words[tail] <= sample_TDATA;
      due[tail] <= now + noise[30:15] % {most_latency};
      tail <= tail + 1;
    end
    if (result_TVALID && result_TREADY) head <= head + 1;
    if (!ap_rst_n) begin head <= 0; tail <= 0; end
  end
endmodule
"""
