"""The passes for what WGSL lacks, or defines otherwise."""
