"""A plan for people to read: tables, pictures, the report and the animation."""
