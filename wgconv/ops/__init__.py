"""Operators: for each, its shape rule, its weight packing and its choice of kernel."""
