"""`wgconv run --ray`: files spread over the GPUs of a Ray cluster."""
