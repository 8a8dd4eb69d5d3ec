from tests.cli.invoke import invoke


def test_the_adapter_in_use_is_marked(device):
    result = invoke("devices")
    assert result.status == 0
    assert [line for line in result.out.splitlines() if line[0] == "*"] == [f"* {device.adapter}"]
    assert device.adapter.driver in result.out


def test_where_none_can_be_chosen_the_list_and_the_cause_are_shown(device, monkeypatch):
    monkeypatch.setenv("WGCONV_DEVICE", "abacus")
    result = invoke("devices")
    assert (result.status, device.name in result.out, "abacus" in result.err) == (1, True, True)


def test_tensor_cores_are_listed_with_their_shapes(dawn_device):
    out = invoke("devices").out
    assert "wgpu, dawn" in out
    assert all(f"{s.m}x{s.n}x{s.k}" in out for s in dawn_device.adapter.matrix_shapes)


def test_without_dawn_the_list_says_what_to_install(device, monkeypatch):
    monkeypatch.setattr("wgconv.runtime.installed_engines", lambda: ("wgpu",))
    assert 'pip install "wgpudawn==' in invoke("devices").out
