"""At which frequencies are two EEG channels linked, beyond what the other channels explain?

Usage: python eeg_coherence.py FILE.csv

The file holds the columns subject, trial and sample, and a column for each channel, at 256 Hz
(H. Begleiter's recordings; `eegdata` in the R package eegkitdata).
"""

import sys

import pandas as pd

import resolvent as rv

recordings = pd.read_csv(sys.argv[1])
channels = ["FZ", "CZ", "PZ", "O1", "OZ", "O2"]

# Trials are pooled within a subject, and the subjects are the sample.
fit = rv.fit_network(
    recordings[["subject", "trial", "sample", *channels]],
    times="sample",
    trials="trial",
    subjects="subject",
    rate=256,
)
print(fit)

# Half a second into the trial, in the alpha and beta bands: a neighbour, then a distant channel.
for other in ("OZ", "FZ"):
    linked = fit.partial_coherence(128, [10, 20], series=["O1", other])[0, :, 0, 1]
    print(f"O1 and {other}:", linked)
fit.plot_map("O1", "OZ", range(1, 46)).savefig("coherence.png")
