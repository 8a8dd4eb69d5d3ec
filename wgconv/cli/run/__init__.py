"""`wgconv run`: a model on arrays, pictures and video."""
