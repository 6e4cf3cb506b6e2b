"""Writing new nodes, and cutting regions out."""
