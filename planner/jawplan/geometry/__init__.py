"""Surfaces, solids and rigid transforms, in millimetres."""
