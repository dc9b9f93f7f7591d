"""The covariance operator of a changing series, and its inverse."""
