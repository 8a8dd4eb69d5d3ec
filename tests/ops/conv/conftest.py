import pytest

_LIMIT = "max-compute-workgroup-storage-size"


@pytest.fixture
def room_for(device, monkeypatch):
    """Lets a test run a tile, or skips it where the adapter's shared memory is too small."""
    if device.cpu:  # Lavapipe states 32 KiB, and provides whatever a shader declares.
        monkeypatch.setattr(device, "limits", {**device.limits, _LIMIT: 48 << 10})

    def room_for(tile):
        if tile.shared_bytes > device.limits[_LIMIT]:
            pytest.skip("the adapter has too little shared memory")

    return room_for
