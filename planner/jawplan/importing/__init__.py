"""Making a case from a patient's files, and correcting it."""
