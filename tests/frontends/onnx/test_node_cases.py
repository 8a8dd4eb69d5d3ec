import pytest

import wgconv
from tests.frontends.onnx import node_cases
from tests.frontends.onnx.models import assert_agrees


@pytest.mark.parametrize("operator", node_cases.OPERATORS)
def test_the_onnx_packages_own_cases_pass_or_are_refused(operator, tmp_path, device):
    cases = node_cases.cases_by_operator()[operator]
    assert cases
    for case in cases:
        reason = node_cases.why_left_out(case)
        if reason is None:
            node_cases.check_case(case, tmp_path, device)
        elif reason in node_cases.REFUSED:
            with pytest.raises(wgconv.ModelError):
                node_cases.check_case(case, tmp_path, device)


@pytest.mark.parametrize("name", node_cases.DISPUTED)
def test_a_disputed_case_gives_onnxruntimes_result(name, tmp_path, device):
    every = (case for cases in node_cases.cases_by_operator().values() for case in cases)
    case = next(case for case in every if case.name == name)
    model = node_cases.load_case(case, tmp_path, device)
    assert_agrees(model, tmp_path / f"{name}.onnx", *case.data_sets[0][0])
