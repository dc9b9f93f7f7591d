"""What follows from a known drift and noise: the parts of `Diffusion`."""
