"""What ncnn and MNN put in front of their shaders, and how to tell which of them a shader needs."""
