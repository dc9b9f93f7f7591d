"""Known laws, and what follows from a vector autoregression at one time."""
