"""What a surgeon reads off a head and a plan: movements, cephalometry, rulers, slices and regions of the face."""
