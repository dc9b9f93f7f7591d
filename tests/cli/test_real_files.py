"""Real files go through the command that suits them, and are read as their sources describe."""

import pytest

DIARY = "--segments date --time beepno --method constant --lags 1"


@pytest.mark.parametrize(
    ("line", "rows", "columns", "step", "unit"),
    [
        ("diffusion treasury_10y.csv", 14_802, 1, 1, "business day"),
        ("diffusion us_short_rate.csv", 531, 1, 1, "month"),
        ("interval ngrip.csv --from 27000 --to 59000 --column ca", 3_200, 1, 10, "unit of Age_BP"),
        ("curves pm10_graz.csv", 182, 48, 1, "day"),
        ("curves victoria_load.csv --column demand", 52_608, 1, 30, "minute"),
        ("curves england_load.csv", 4_032, 1, 30, "minute"),
        ("curves nino3.csv", 69, 12, 1, "year"),
        ("curves fed_yields.csv", 330, 6, 1, "month"),
        ("network dy2012.csv --method constant", 2_771, 4, 1, "business day"),
        ("network usmacro.csv", 195, 3, 1, "quarter"),
        ("network eeg_erp.csv --method constant --lags 1", 12_800, 12, 1, "unit of sample"),
        (f"network symptom_data.csv {DIARY}", 1_476, 48, 1, "unit of beepno"),
        ("network restingstate_fmri.csv", 240, 68, 1, "step"),
    ],
)
def test_a_real_file(shell, shared, line, rows, columns, step, unit):
    command, name, *options = line.split()
    read = shell.json([command, str(shared(f"data/{name}")), *options])["input"]
    assert (read["rows"], len(read["columns"])) == (rows, columns)
    assert (read["step"], read["unit"]) == (step, unit)
