"""Checks of the SPIR-V front end. docs/spirv.md shows how to run them."""
