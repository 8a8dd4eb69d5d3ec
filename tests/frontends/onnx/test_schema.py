import subprocess
import sys

from tests.frontends.onnx.models import save


def load_in_a_new_process(folder, before="", after=""):
    path = save(folder, "(float[3] x) => (float[3] y) { y = Relu (x) }")
    script = f"import sys, wgconv\n{before}\nwgconv.load(sys.argv[1])\n{after}"
    return subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)


def test_loading_spares_the_onnx_package_and_leaves_it_usable(tmp_path):
    after = "assert 'onnx' not in sys.modules; import onnx; onnx.checker.check_model(sys.argv[1])"
    result = load_in_a_new_process(tmp_path, after=after)
    assert result.returncode == 0, result.stderr


def test_without_onnx_the_error_says_what_to_install(tmp_path):
    result = load_in_a_new_process(tmp_path, "sys.modules['onnx'] = sys.modules['google'] = None")
    assert "ModelError: ONNX models need the onnx package" in result.stderr
