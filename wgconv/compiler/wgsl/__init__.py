"""The WGSL side: spelling, names, helper functions and the writer."""
