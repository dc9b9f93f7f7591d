"""Which of one person's moods carry over to the next prompt, and did that change?

Usage: python mood_diary.py FILE.csv

The file holds up to ten questionnaires a day for 238 days (Kossakowski, Groot, Haslbeck, Borsboom
and Wichers, 2017; `symptom_data` in the R package mgm).
"""

import sys

import pandas as pd

import resolvent as rv

diary = pd.read_csv(sys.argv[1])
moods = ["mood_relaxed", "mood_down", "mood_satisfi", "mood_lonely", "pat_worry", "phy_tired"]

# With the day as segment and the prompt's number as time, no lag spans a night or a skipped prompt.
# Each further lag costs rows, so one is asked for.
prompts = diary[["date", "beepno", *moods]]
fit = rv.fit_network(prompts, lags=1, times="beepno", segments="date")
print(fit)

# A mood's weight on its own last value is its inertia.
down = moods.index("mood_down")
print(fit.coefficients(["2012-09-15", "2013-02-15"])[:, 0, down, down])
fit.report("diary.html")
