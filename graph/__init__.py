"""ONNX itself: files, the index, edits, shapes, constants, views of ops, and running."""
