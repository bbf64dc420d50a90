"""Pictures from the scan: slices, the panoramic view and cephalograms."""
