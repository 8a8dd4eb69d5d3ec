"""The graph IR: element types, values, nodes and the interface of operators."""
