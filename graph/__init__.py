"""ONNX itself: files, the index, edits, shapes, constants, views of ops, and running."""

import os

# onnxruntime reports usage to its maker unless this is set when it is imported. Every use of it passes through here.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
