"""The report page and the notebook reprs, as a real browser lays them out."""

import json
import os
import re
import shutil
import subprocess
from html import escape, unescape

import pytest

import resolvent as rv

CHROMIUM = shutil.which("chromium")
PHONE_WIDTH = 360
NAME = r"<script>parent.ran = true</script> $\bad{$"
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--dump-dom",
]
# A frame, because a headless window cannot be made as narrow as a phone.
PROBE = """<meta charset="utf-8"><iframe width="%d" srcdoc="%s"></iframe><script>
onload = () => {
  const page = frames[0].document;
  document.body.textContent = JSON.stringify({
    ran: Boolean(window.ran),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    pictures: [...page.images].map(image => image.naturalWidth / image.width),
    fetched: page.querySelectorAll('[src]:not([src^="data:"]), link:not([href^="data:"])').length,
    text: page.body.innerText,
  });
};
</script>"""

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on the PATH")


def look_at(html, folder):
    probe = folder / "probe.html"
    probe.write_text(PROBE % (PHONE_WIDTH, escape(html)), encoding="utf-8")
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [CHROMIUM, *FLAGS, *as_root, f"--user-data-dir={folder / 'profile'}", probe.as_uri()]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    return json.loads(unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]))


def result_of(kind):
    macro = rv.datasets.us_macro().rename(columns={"interest": NAME})
    if kind == "diffusion":
        return rv.fit_diffusion(macro[NAME])
    if kind == "curves":
        return rv.fit_curves(rv.datasets.sea_temperatures().rename(columns={"Jan": NAME}))
    if kind == "network":
        return rv.fit_network(macro)
    return rv.fit_many(rv.stats.bootstrap, macro.melt(), by="variable", statistic="mean", rng=0)


@pytest.mark.parametrize("kind", ["diffusion", "curves", "network", "batch"])
def test_a_page_fits_a_phone_works_offline_and_keeps_names_as_text(kind, tmp_path):
    result = result_of(kind)
    result.report(tmp_path / "page.html")
    seen = look_at((tmp_path / "page.html").read_text(encoding="utf-8"), tmp_path)
    assert (seen["ran"], seen["overflow"], seen["fetched"]) == (False, 0, 0)
    # At 150 dots an inch, shrinking by 2.3 would leave 10-point letters 9 pixels high.
    assert 1 < min(seen["pictures"]) <= max(seen["pictures"]) < 2.3
    assert NAME in seen["text"]
    assert seen["text"].index(result.summary().findings[0]) < 200


def test_notebook_reprs_keep_names_as_text(tmp_path):
    fit = result_of("network")
    seen = look_at(fit._repr_html_() + fit.coefficients()._repr_html_(), tmp_path)
    assert not seen["ran"]
    assert fit.summary().findings[0] in seen["text"]
    assert NAME in seen["text"]
