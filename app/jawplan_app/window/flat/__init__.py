"""Flat pictures of the scan: slices, the panoramic view, cephalograms and the airway's chart."""
