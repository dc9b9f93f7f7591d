"""From the user's rows and covariates to a table of curves."""
