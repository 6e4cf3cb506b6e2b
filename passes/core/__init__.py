"""The rewrites that the lessons teach."""
