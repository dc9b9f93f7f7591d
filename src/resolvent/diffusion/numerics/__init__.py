"""The generator and the transition density as arrays, for the model and the fits alike."""
