"""Rewrites that turn several layers into one conv with new weights."""
