"""A fit and a backtest in words and pictures."""
