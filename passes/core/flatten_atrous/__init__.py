"""flatten-atrous, and the matcher that finds a space-to-batch pair around a conv."""
