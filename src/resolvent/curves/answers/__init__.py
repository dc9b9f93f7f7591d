"""What a fit and a backtest say, each with its error bars."""
