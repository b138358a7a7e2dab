"""Training and freezing. The only package that imports TensorFlow."""
