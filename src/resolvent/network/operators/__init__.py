"""The covariance of a whole record as one operator."""
