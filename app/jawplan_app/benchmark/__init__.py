"""Timing the main job. Speed is measured here and never in a test."""
