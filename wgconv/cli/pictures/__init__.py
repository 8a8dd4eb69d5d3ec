"""Picture files, decoded and encoded by Pillow, tifffile and imagecodecs."""
