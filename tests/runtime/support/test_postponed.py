import threading

from wgconv.runtime.support.postponed import Postponed, run_postponed


def test_a_call_is_made_once_and_only_by_its_own_thread():
    calls = []
    postponed = Postponed(lambda: calls.append(threading.current_thread()) or 7)
    other = threading.Thread(target=run_postponed)
    other.start()
    other.join()
    assert calls == []
    run_postponed()
    assert calls == [threading.current_thread()]
    assert postponed.result() == 7
    assert len(calls) == 1


def test_a_dropped_call_is_never_made():
    calls = []
    Postponed(lambda: calls.append("dropped"))
    run_postponed()
    assert calls == []
