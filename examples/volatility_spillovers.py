"""Did markets pass volatility to each other more in the crisis of 2008?

Usage: python volatility_spillovers.py FILE.csv

The file holds a date and the daily log volatility of US stocks, bonds, commodities and the dollar,
1999 to 2010 (Diebold and Yilmaz, 2012; `dy2012` in the R package Spillover).
"""

import sys

import pandas as pd

import resolvent as rv

volatility = pd.read_csv(sys.argv[1], index_col=0, parse_dates=True)

# The published table is that of one VAR for the whole period.
print(rv.fit_network(volatility, lags=4, method="constant").connectedness(10, "2005-01-03"))

# The default fit says what changed, and when.
fit = rv.fit_network(volatility)
print(fit)
print(fit.connectedness(10, "2008-10-15", since="2004-06-01").total)

# A window of about a year on each side follows the crisis more closely, with wider bands.
windowed = rv.fit_network(volatility, lags=4, bandwidth=0.1)
print(windowed.connectedness(10, ["2004-06-01", "2008-12-01"]).total)
windowed.connectedness().total.plot().savefig("connectedness.png")
