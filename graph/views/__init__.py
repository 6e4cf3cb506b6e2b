"""What nodes mean, whatever opset, quantizer or exporter spelled them."""
