"""The result of a test."""

from dataclasses import dataclass

from .words import printable


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class HypothesisTest:
    """A test's statistic and p-value, with what was tested in words.

    >>> HypothesisTest(statistic=7.1, pvalue=0.008, null="the means are equal", method="Wald test")
    Wald test of the hypothesis that the means are equal: statistic 7.1, p = 0.008 (rejected at 5%).
    """

    statistic: float
    pvalue: float
    null: str  # a clause that can follow "the hypothesis that"
    method: str

    def __repr__(self) -> str:
        verdict = "rejected" if self.pvalue <= 0.05 else "not rejected"
        return printable(
            f"{self.method} of the hypothesis that {self.null}: "
            f"statistic {self.statistic:.4g}, p = {self.pvalue:.3g} ({verdict} at 5%)."
        )
