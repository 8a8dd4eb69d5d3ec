"""Readers of other frameworks' model files."""

from wgconv.frontends.loading import Model, load, read

__all__ = ["Model", "load", "read"]
