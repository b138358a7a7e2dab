"""The virtual board: the real RTL in a simulator, behind a model of the AXI DMA."""
