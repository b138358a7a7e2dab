"""The AXI shell that goes around either engine's core."""
