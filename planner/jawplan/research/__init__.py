"""Training, evaluation, building the head model and simulated patients. The planner never imports this."""
