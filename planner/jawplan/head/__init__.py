"""One patient's head before surgery: its surfaces, landmarks, teeth and axes, and movements in its own words."""
