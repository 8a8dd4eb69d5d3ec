"""Seeded random programs that are free of undefined behaviour, so they have one right result."""
