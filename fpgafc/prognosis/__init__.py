"""Splits, baselines and metrics."""
