"""Large-sample approximations: limit laws, their expansions, and the likelihood near its peak."""
