"""Approvals, which go through the recording so that every worker, replica and operator sees the same ones."""
