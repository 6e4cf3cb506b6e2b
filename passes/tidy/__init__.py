"""Rewrites that only simplify."""
