"""What users keep on a device: tensors and images."""
