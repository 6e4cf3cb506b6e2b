"""Rewrites that trade a conv that a backend refuses for plainer ones."""
