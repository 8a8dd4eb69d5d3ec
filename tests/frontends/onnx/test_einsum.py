import numpy as np
import pytest

import wgconv
from tests.compare import assert_close, noise
from tests.frontends.onnx.models import parse
from wgconv.builder import Builder
from wgconv.builder.einsum import einsum
from wgconv.builder.folding import constant_of
from wgconv.ir import Graph, Value
from wgconv.ops.matmul import MatMul


def folded(equation, *arrays):
    return constant_of(einsum(Builder(Graph({})), equation, [*map(Value.literal, arrays)])).array()


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("bhid,bhjd->bhij", [(2, 3, 4, 5), (2, 3, 6, 5)]),
        ("bqc,bchw->bqhw", [(2, 3, 4), (2, 4, 5, 6)]),
        ("bhwc,hkc->bhwk", [(2, 3, 4, 5), (3, 6, 5)]),
        ("ki,kj->ji", [(2, 3), (2, 4)]),
        ("...ij, ...jk", [(5, 1, 2, 3), (4, 3, 6)]),
        ("i...,j->...ij", [(2, 3, 4), (5,)]),
        ("ij,jk->ik", [(2, 1), (3, 4)]),
        ("iji,j->i", [(3, 2, 3), (2,)]),
        ("iii", [(3, 3, 3)]),
        ("bA", [(2, 3)]),
        (",i->", [(), (3,)]),
        ("bn,anm,bm->ba", [(2, 3), (4, 3, 5), (2, 5)]),
        ("ij,jk->ik", [(2, 0), (0, 4)]),
    ],
)
def test_an_equation_means_what_it_does_in_numpy(equation, shapes, dtype):
    arrays = [(9 * noise(*shape, seed=i)).astype(dtype) for i, shape in enumerate(shapes)]
    assert_close(folded(equation, *arrays), np.asarray(np.einsum(equation, *arrays)))


@pytest.mark.parametrize("equation", ["ij,jk", "ij->k", "ij->ii", "i", "ii", "i.j", "ij->i->j"])
def test_an_equation_that_does_not_suit_is_named(equation):
    with pytest.raises(ValueError, match=equation):
        folded(equation, noise(2, 3))


def test_attention_scores_are_one_product_and_no_copy():
    graph, q = Graph({}), Value((2, 3, 4, 5))
    einsum(Builder(graph), "bhid,bhjd->bhij", [q, q])
    assert [node.op for node in graph.nodes if not node.op.is_view] == [MatMul(transpose_b=True)]


def test_a_determinant_pivots_and_is_zero_for_a_singular_matrix(device):
    x = noise(3, 5, 5)
    x[0, 0, 0], x[1, :, 2] = 0, 0
    model = wgconv.load(parse("(float[3, 5, 5] x) => (float[3] y) { y = Det (x) }"), device=device)
    assert_close(model(x), np.linalg.det(x))
