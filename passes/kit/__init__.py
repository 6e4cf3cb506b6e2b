"""What rules are written with: sites, conditions, formulas and notes."""
