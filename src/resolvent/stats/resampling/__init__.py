"""The bootstrap, the jackknife and the permutation test, for rows that may depend on each other."""
