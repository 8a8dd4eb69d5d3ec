import pytest

import wgconv
from tests.formats.onnx import node_cases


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
