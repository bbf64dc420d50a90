"""Networks, registration, shape models and elasticity: arrays in, arrays out."""
