"""The joint statistical model of skull, teeth and skin, and fitting it to a patient."""
