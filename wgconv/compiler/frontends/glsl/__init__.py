"""GLSL: from text to a checked tree."""
