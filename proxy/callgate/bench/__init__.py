"""The benchmark: how reliably a model calls tools."""
