import pytest

from wgconv.execution import executor


@pytest.fixture
def planned(monkeypatch):
    """The graphs that have been planned."""
    graphs, compile_graph = [], executor.compile_graph

    def record(graph, config):
        graphs.append(graph)
        return compile_graph(graph, config)

    monkeypatch.setattr(executor, "compile_graph", record)
    return graphs
