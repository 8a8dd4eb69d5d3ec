"""Choosing an adapter, and opening a device on it."""
