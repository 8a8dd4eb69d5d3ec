"""Graphs of operators, and how they are fused, planned, tiled and replayed."""
