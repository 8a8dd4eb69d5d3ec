"""Einstein summation, as transpositions, sums and matrix products."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from wgconv.builder.arithmetic import matmul, reduce
from wgconv.builder.builder import Builder
from wgconv.ir import FLOAT, Value
from wgconv.ops.iterator import MAX_RANK
from wgconv.ops.matmul import MatMul

_TERM = re.compile(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*")
_ELLIPSIS_LABELS = "".join(map(str, range(MAX_RANK)))
"""The axes of an ellipsis take the last of these, so that they line up as in broadcasting."""


@dataclass(frozen=True)
class _Term:
    """A tensor with a label for each axis."""

    value: Value
    labels: str

    def size(self, labels: str) -> int:
        return math.prod(self.sizes(labels))

    def sizes(self, labels: str) -> list[int]:
        """1 for a label that it lacks."""
        return [self.value.shape[self.labels.index(c)] if c in self.labels else 1 for c in labels]


def einsum(g: Builder, equation: str, operands: Sequence[Value]) -> Value:
    """NumPy's `einsum`. Of three operands or more, the pair with the smallest product is first."""
    terms, output = _parse(equation, operands)
    sizes = _sizes(equation, terms)
    terms = [_squeezed(g, _diagonal(g, term)) for term in terms]
    while len(terms) > 1:
        pairs = [(a, b) for at, a in enumerate(terms) for b in terms[at + 1 :]]
        costs = [math.prod(sizes[c] for c in _needed(pair, terms, output)) for pair in pairs]
        a, b = pairs[costs.index(min(costs))]
        product = _contract(g, a, b, _needed((a, b), terms, output), output)
        terms = [product, *(term for term in terms if term is not a and term is not b)]
    last = _summed(g, terms[0], output)
    return _arranged(g, last, list(output))


def _parse(equation: str, operands: Sequence[Value]) -> tuple[list[_Term], str]:
    left, arrow, right = equation.replace(" ", "").partition("->")
    texts = left.split(",")
    if len(texts) != len(operands) or not all(map(_TERM.fullmatch, [*texts, right])):
        raise ValueError(f"{equation!r} is no equation for {len(operands)} operands")
    terms = []
    for text, value in zip(texts, operands, strict=True):
        unnamed = max(len(value.shape) - len(text.replace("...", "")), 0)
        terms.append(_Term(value, text.replace("...", _ELLIPSIS_LABELS[MAX_RANK - unnamed :])))
        if len(terms[-1].labels) != len(value.shape):
            raise ValueError(f"{text!r} in {equation!r} does not suit the shape {value.shape}")
    labels = "".join(term.labels for term in terms)
    if not arrow:
        right = "..." + "".join(sorted(c for c in labels if c.isalpha() and labels.count(c) == 1))
    output = right.replace("...", _among(_ELLIPSIS_LABELS, labels))
    if len(set(output) & set(labels)) != len(output):
        raise ValueError(f"the result of {equation!r} repeats a label, or has one of no operand")
    return terms, output


def _sizes(equation: str, terms: Sequence[_Term]) -> dict[str, int]:
    """By label. A size of 1 broadcasts between operands."""
    sizes: dict[str, int] = {}
    for term in terms:
        for label, size in zip(term.labels, term.value.shape, strict=True):
            known = sizes.get(label, 1)
            if term.size(label) != size or (known != size and 1 not in (known, size)):
                shapes = " and ".join(str(each.value.shape) for each in terms)
                raise ValueError(f"the shapes {shapes} do not suit {equation!r}")
            sizes[label] = size if known == 1 else known
    return sizes


def _among(labels: str, others: Collection[str]) -> str:
    return "".join(label for label in labels if label in others)


def _without(labels: str, others: Collection[str]) -> str:
    return "".join(label for label in labels if label not in others)


def _needed(pair: tuple[_Term, _Term], terms: Sequence[_Term], output: str) -> set[str]:
    """The labels that the product of two of the terms has to keep."""
    a, b = pair
    rest = "".join(term.labels for term in terms if term is not a and term is not b)
    return set(a.labels + b.labels) & set(output + rest)


def _diagonal(g: Builder, term: _Term) -> _Term:
    """The term with each label once."""
    for label in dict.fromkeys(term.labels):
        if (count := term.labels.count(label)) > 1:
            rest, size = _without(term.labels, label), term.size(label)
            order = sorted(range(len(term.labels)), key=lambda axis: term.labels[axis] == label)
            flat = g.reshape(g.transpose(term.value, order), [*term.sizes(rest), size**count])
            step = sum(size**power for power in range(count))
            term = _Term(g.cut(flat, {len(rest): range(0, size**count, step)}), rest + label)
    return term


def _squeezed(g: Builder, term: _Term) -> _Term:
    """Without axes of 1, so that all terms with a label agree on its size."""
    labels = "".join(label for label in term.labels if term.size(label) != 1)
    return _Term(g.reshape(term.value, term.sizes(labels)), labels)


def _summed(g: Builder, term: _Term, kept: Collection[str]) -> _Term:
    axes = [axis for axis, label in enumerate(term.labels) if label not in kept]
    value = reduce(g, "sum", term.value, axes, keep=False) if axes else term.value
    return _Term(value, _among(term.labels, kept))


def _arranged(g: Builder, term: _Term, groups: Sequence[str]) -> Value:
    """The tensor with one axis for each group of labels."""
    order = [term.labels.index(label) for label in _among("".join(groups), term.labels)]
    return g.reshape(g.transpose(term.value, order), [term.size(group) for group in groups])


def _contract(g: Builder, a: _Term, b: _Term, kept: set[str], output: str) -> _Term:
    a, b = _summed(g, a, kept | set(b.labels)), _summed(g, b, kept | set(a.labels))
    shared = _among(a.labels, b.labels)
    batch, inner = _among(shared, kept), _without(shared, kept)
    rows, columns = _without(a.labels, shared), _without(b.labels, shared)
    if rows and columns and output.find(columns[0]) < output.find(rows[0]):
        a, b, rows, columns = b, a, columns, rows  # This often spares the last transposition.
    labels = batch + rows + columns
    if not inner:
        product = g.apply("mul", _arranged(g, a, list(labels)), _arranged(g, b, list(labels)))
        return _Term(product, labels)
    if a.value.dtype == FLOAT:
        op = MatMul(not a.labels.endswith(inner[-1]), b.labels.endswith(inner[-1]))
        left = _arranged(g, a, [batch, inner, rows] if op.transpose_a else [batch, rows, inner])
        right = [batch, columns, inner] if op.transpose_b else [batch, inner, columns]
        product = g.add(op, left, _arranged(g, b, right))
    else:
        left = _arranged(g, a, [batch, rows, inner])
        product = matmul(g, left, _arranged(g, b, [batch, inner, columns]))
    return _Term(g.reshape(product, a.sizes(batch + rows) + b.sizes(columns)), labels)
