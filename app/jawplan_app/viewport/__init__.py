"""The 3D view, and what the mouse does in it."""
