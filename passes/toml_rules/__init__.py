"""Rules that are written as two sides and their conditions, with no Python."""
