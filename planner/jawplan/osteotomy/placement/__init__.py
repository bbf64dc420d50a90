"""Where each standard cut goes on this patient."""
