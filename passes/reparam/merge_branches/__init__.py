"""merge-branches, and the matcher that finds the branches."""
