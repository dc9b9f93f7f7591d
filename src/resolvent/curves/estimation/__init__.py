"""The predictors of the next curve, and the choice of their settings."""
