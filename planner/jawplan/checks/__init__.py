"""Everything that the surgeon should know, or must answer for, before a plan is used."""
