"""merge-grouped, and the matcher that finds the groups."""
