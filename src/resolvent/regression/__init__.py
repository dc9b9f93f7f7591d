"""One engine under the three fits: terms, a quadratic, its tuning, a posterior and its band.

It takes plain arrays, and knows nothing of time series, tables or files.
"""
