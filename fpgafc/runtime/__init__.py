"""All that runs on the board. Needs only numpy, and keeps to Python 3.8."""
