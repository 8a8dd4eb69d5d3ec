"""Exporting a network for the browser: planned here, and played there by static/wgconv.js."""

from wgconv.exporter.exporting import export

__all__ = ["export"]
