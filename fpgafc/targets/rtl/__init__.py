"""The `rtl` engine: a pipelined Verilog core that needs no HLS tool."""
