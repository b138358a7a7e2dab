"""Fuel-cell health monitoring on a PYNQ-Z2."""

__version__ = "0.1.0"
