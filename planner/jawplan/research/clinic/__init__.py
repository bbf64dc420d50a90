"""A test clinic: heads with known truth, bent to other jaws and scanned as clinics really scan."""
