"""What `nn` and the model readers build graphs with."""
