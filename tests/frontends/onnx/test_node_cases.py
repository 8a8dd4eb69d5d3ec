import numpy as np
import pytest

import wgconv
from tests.frontends.onnx import node_cases
from tests.frontends.onnx.models import assert_agrees
from wgconv.frontends.onnx.reader import EXPANSIONS
from wgconv.frontends.onnx.table import operator_names

LEAST_PASSED = 1894
"""Of the ordinary cases. It may only rise."""


def passes(case, folder, device):
    """False if the case is refused or disputed. A wrong result raises."""
    if case.name == node_cases.DISPUTED_POOLING:
        return False
    try:
        node_cases.check_case(case, folder, device)
    except wgconv.ModelError as error:
        if not node_cases.is_refusal(error):
            raise
        return False
    return True


def case_named(operator, name):
    (case,) = (case for case in node_cases.cases_by_operator()[operator] if case.name == name)
    return case


@pytest.mark.parametrize("operator", sorted({*operator_names(), *EXPANSIONS}))
def test_an_operator_passes_one_of_its_cases(operator, tmp_path, device):
    cases = list(filter(node_cases.is_ordinary, node_cases.cases_by_operator()[operator]))
    if not cases:
        pytest.skip("the onnx package has no case of this operator on ordinary tensors")
    assert any(passes(case, tmp_path, device) for case in cases)


@pytest.mark.slow
def test_no_case_is_wrong_and_no_fewer_pass_than_before(tmp_path, device):
    cases = [case for each in node_cases.cases_by_operator().values() for case in each]
    right = [case for case in cases if passes(case, tmp_path, device)]
    assert sum(map(node_cases.is_ordinary, right)) >= LEAST_PASSED


def test_the_disputed_pooling_gives_onnxruntimes_result(tmp_path, device):
    case = case_named("AveragePool", node_cases.DISPUTED_POOLING)
    model = node_cases.load_case(case, tmp_path, device)
    assert_agrees(model, tmp_path / f"{case.name}.onnx", *case.data_sets[0][0])


@pytest.mark.parametrize("name", node_cases.INVERSE_TRANSFORMS)
def test_an_inverse_transform_is_held_to_float64_since_its_stored_result_misses_that(
    name, tmp_path, device
):
    case = case_named("DFT", name)
    ((_, (stored,)),), ((_, (exact,)),) = case.data_sets, node_cases.data_sets(case)
    assert not np.allclose(stored, exact, case.rtol, case.atol)
    assert np.allclose(stored, exact, case.rtol, 1e-6)
    assert passes(case, tmp_path, device)
