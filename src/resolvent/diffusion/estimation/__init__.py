"""From a series to an estimated law: the free fit, the families and the other methods."""
