"""The proxy as a server: HTTP in and out, workers, the log and the metrics."""
