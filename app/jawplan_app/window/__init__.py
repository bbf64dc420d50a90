"""The widgets, which only display the state and pass on what the surgeon does."""
