"""WebGPU implementations behind one interface. Only an engine's own file imports its package."""
