"""Plan jaw surgery and predict the face."""
