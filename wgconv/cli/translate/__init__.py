"""`wgconv translate`: shaders into WGSL."""
