"""The checker: from the syntax tree to the typed tree, or to an error at the first mistake."""

from wgconv.compiler.frontends.glsl.checker.unit import check

__all__ = ["check"]
