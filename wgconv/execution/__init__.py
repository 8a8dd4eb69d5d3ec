"""Running planned graphs on a device."""
