"""The core rewrites, backwards."""
