"""Screens that open over another and return an answer."""
