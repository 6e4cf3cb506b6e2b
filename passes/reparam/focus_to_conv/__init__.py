"""focus-to-conv, and the matcher that finds a space-to-depth."""
