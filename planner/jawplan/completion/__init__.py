"""Making a partial head scan whole (Schaufelberger et al. 2021)."""
