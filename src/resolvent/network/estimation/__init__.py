"""Estimators of a time-varying autoregression, on standardised series."""
