"""Expressions, windows and laws. Nothing here knows of ONNX."""
