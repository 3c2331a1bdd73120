"""Other libraries' interfaces, on Walnut's kernels."""
