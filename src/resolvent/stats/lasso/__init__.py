"""Inference after the lasso has chosen the variables."""
