"""The float forecasters that read a window of steps, and run on the processor."""
