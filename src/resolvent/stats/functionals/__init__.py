"""Functions of the empirical distribution, with intervals that need no resampling."""
