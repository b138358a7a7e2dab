"""Finding AMD's tools, writing their scripts, running them, and reading their reports."""
