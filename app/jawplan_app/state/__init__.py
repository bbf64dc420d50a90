"""The open case, what is selected, and the values derived from them. Nothing here needs Qt."""
