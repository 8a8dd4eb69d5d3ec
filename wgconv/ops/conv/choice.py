"""The rule that chooses a kernel."""
