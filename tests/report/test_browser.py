"""The page in headless Chromium. A frame gives it an exact width, and its parent measures it."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
WIDTHS = (360, 1280)
PROBE = """
<script>
function measure(frame) {
  const page = frame.contentDocument, all = query => [...page.querySelectorAll(query)];
  const middle = node => (box => box.y + box.height / 2)(node.getBoundingClientRect());
  const rows = all("nav li");
  return {
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    drawn: all("img").map(image => image.naturalWidth > 0),
    scripts: all("script").length,
    offsets: all("nav circle").map((stop, i) => Math.abs(middle(stop) - middle(rows[i]))),
    tops: ["metrics", "advice", "stages"].map(id => page.getElementById(id).offsetTop),
    text: page.body.innerText,
  };
}
onload = () => {
  const found = [...document.querySelectorAll("iframe")].map(measure);
  document.body.innerHTML = "<output></output>";
  document.querySelector("output").textContent = JSON.stringify(found);
};
</script>
"""


def measured(page, folder):
    source = html.escape(page.source)
    frames = "".join(f'<iframe width="{width}" srcdoc="{source}"></iframe>' for width in WIDTHS)
    probe = folder / "probe.html"
    probe.write_text(f'<!doctype html><meta charset="utf-8">{PROBE}{frames}', encoding="utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync dump-dom"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " no-sandbox"  # it does not start as root otherwise
    command = [CHROMIUM, *(f"--{flag}" for flag in flags.split())]
    command += [f"--user-data-dir={folder / 'profile'}", probe.as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True)
    return json.loads(html.unescape(re.findall(r"<output>(.*?)</output>", dom.stdout, re.S)[-1]))


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_the_page_fits_a_phone_and_a_desktop_and_names_stay_text(awkward, report, tmp_path):
    for _, seen in zip(WIDTHS, measured(report(awkward), tmp_path), strict=True):
        assert seen["overflow"] == 0
        assert len(seen["drawn"]) >= 3
        assert all(seen["drawn"])
        assert seen["scripts"] == 0
        assert len(seen["offsets"]) == len(awkward.stages)
        assert max(seen["offsets"]) < 1
        assert seen["tops"] == sorted(set(seen["tops"]))
        assert "<script>" in seen["text"]
        assert "$x_$" in seen["text"]
