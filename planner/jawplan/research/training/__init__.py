"""Training the surgical network on the mechanical engine's solutions."""
