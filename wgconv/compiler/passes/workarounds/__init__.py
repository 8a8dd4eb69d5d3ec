"""The passes for valid WGSL that a compiler or a driver gets wrong, or makes slow."""
