"""Measuring exports: on a GPU as a browser would run them, and their start in Chromium."""
