"""Reading logs, and simulating them."""
