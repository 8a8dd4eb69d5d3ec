"""From a graph to kernel launches within limits of memory. It needs no device."""
