"""The builder's matrix products."""

from __future__ import annotations

from wgconv.builder.movement import MovementBuilder
from wgconv.ir import Constant, Op, Value
from wgconv.ops.matmul import MatMul


class ProductBuilder(MovementBuilder):
    """Adds matrix products, with their scales and biases."""

    def matmul(self, a: Value, b: Value) -> Value:
        """As NumPy's: a vector on either side is a matrix for the duration."""
        rows = self.reshape(a, (1, *a.shape)) if len(a.shape) == 1 else a
        columns = self.reshape(b, (*b.shape, 1)) if len(b.shape) == 1 else b
        y = self.add(MatMul(), rows, columns)
        *batch, height, width = y.shape
        if rows is a:
            batch.append(height)
        if columns is b:
            batch.append(width)
        return self.reshape(y, batch)

    def gemm(
        self, product: Op, a: Value, b: Value, c: Value | None, alpha: float, beta: float
    ) -> Value:
        """`alpha * product(a, b) + beta * c`."""
        y = self.linear(self.add(product, a, b), alpha)
        if c is None or beta == 0:
            return y
        total = self.apply("add", y, self.linear(c, beta))
        if total.shape != y.shape:
            raise ValueError(f"expected a bias that broadcasts to {y.shape}, but got {c.shape}")
        return total

    def dense(self, x: Value, weight: Constant, addend: Value | None = None) -> Value:
        """`x @ weight.T + addend`."""
        return self.gemm(MatMul(transpose_b=True), x, Value.of(weight), addend, 1, 1)
