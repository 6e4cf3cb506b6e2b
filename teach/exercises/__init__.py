"""Questions with fresh numbers, for practice and for homework."""
