"""A face for a skull, and a skull for a face (Ma et al. 2023)."""
