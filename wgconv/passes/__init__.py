"""Rewrites of a graph that keep its results and make it cheaper to run."""
