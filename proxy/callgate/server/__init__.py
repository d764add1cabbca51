"""The HTTP edge and the metrics."""
