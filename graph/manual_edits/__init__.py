"""Edits that a person asks for. Each is a value made of the words that they typed, so a recipe can hold it."""
