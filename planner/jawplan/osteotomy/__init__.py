"""Cutting the jaws: the cuts, where they go by default, and the pieces they leave."""
