"""The one element-wise operator: an expression over tensors that broadcast together."""

from wgconv.ops.elementwise.expression import Application, Argument, Expression, Immediate, call
from wgconv.ops.elementwise.operator import Elementwise

__all__ = ["Application", "Argument", "Elementwise", "Expression", "Immediate", "call"]
