"""A patient with their plans, and the file that holds them."""
