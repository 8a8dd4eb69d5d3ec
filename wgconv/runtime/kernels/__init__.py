"""Compiling shaders, binding their arguments and dispatching them."""
