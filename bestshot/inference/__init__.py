"""Running ONNX networks, and the manifest of their weights."""
