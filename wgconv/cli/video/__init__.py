"""Video files, decoded and encoded by FFmpeg through PyAV."""
