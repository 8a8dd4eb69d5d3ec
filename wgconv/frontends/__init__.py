"""Readers of other frameworks' model files."""

from wgconv.frontends.loading import Model, load, read
from wgconv.frontends.session import InferenceSession

__all__ = ["InferenceSession", "Model", "load", "read"]
