"""The `fpgafc` command. It only parses and prints."""
