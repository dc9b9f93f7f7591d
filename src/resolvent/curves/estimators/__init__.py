"""From a table of curves to a forecaster."""
