"""The queue of a device: batching commands into submissions, and estimating their time."""
