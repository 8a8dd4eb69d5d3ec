import functools

import pytest

import wgconv
from tests.frontends.onnx import node_cases
from tests.frontends.onnx.models import assert_agrees
from wgconv.frontends.onnx.table import operator_names

LEAST_PASSED = 500
"""Of the ordinary cases. It may only rise."""


@pytest.fixture(scope="module")
def passed(device, tmp_path_factory):
    """Runs an operator's cases, of which each must be right or refused, and gives the right."""

    @functools.cache
    def run(operator):
        right, folder = [], tmp_path_factory.mktemp("cases")
        for case in node_cases.cases_by_operator()[operator]:
            try:
                if case.name != node_cases.DISPUTED:
                    node_cases.check_case(case, folder, device)
                    right.append(case)
            except wgconv.ModelError as error:
                if not node_cases.is_refusal(error):
                    raise
        return right

    return run


@pytest.mark.parametrize("operator", operator_names())
def test_an_operator_passes_some_of_its_cases_and_gets_none_wrong(operator, passed):
    if not any(map(node_cases.is_ordinary, node_cases.cases_by_operator()[operator])):
        pytest.skip("the onnx package has no case of this operator on ordinary tensors")
    assert passed(operator)


@pytest.mark.slow
def test_no_case_is_wrong_and_no_fewer_pass_than_before(passed):
    right = [case for operator in list(node_cases.cases_by_operator()) for case in passed(operator)]
    assert sum(map(node_cases.is_ordinary, right)) >= LEAST_PASSED


def test_the_disputed_case_gives_onnxruntimes_result(tmp_path, device):
    cases = node_cases.cases_by_operator()["AveragePool"]
    (case,) = (case for case in cases if case.name == node_cases.DISPUTED)
    model = node_cases.load_case(case, tmp_path, device)
    assert_agrees(model, tmp_path / f"{case.name}.onnx", *case.data_sets[0][0])
