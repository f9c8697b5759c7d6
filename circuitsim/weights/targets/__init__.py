"""What `fit` and `synth` share: reading the function to build, and writing the verified result."""
