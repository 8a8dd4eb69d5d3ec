"""Device buffers, their reuse, and transfers to and from the host."""
