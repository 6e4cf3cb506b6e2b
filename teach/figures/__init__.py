"""What each teaching picture holds. `draw/figure.py` renders one in the terminal, and `draw/web` on a page."""
