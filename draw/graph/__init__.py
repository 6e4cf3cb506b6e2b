"""A graph in character cells: outline → segments → layout → paint → picture."""
