"""The checker: from the syntax tree to the typed tree, or to an error at the first mistake."""

from wgconv.compiler.checker.unit import check

__all__ = ["check"]
