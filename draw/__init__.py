"""Pictures as Rich renderables."""
