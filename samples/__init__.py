"""Small models to try the passes on, and the code that builds them."""
