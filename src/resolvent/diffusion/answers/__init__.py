"""What a fit says, each with its error bars: the parts of `DiffusionFit`."""
