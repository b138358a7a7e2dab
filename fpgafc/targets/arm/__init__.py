"""A window graph for the Cortex-A9, made and tried on a PC."""
