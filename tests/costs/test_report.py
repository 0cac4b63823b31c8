import subprocess
import sys

import pytest

from bench import imports
from bench.__main__ import SECTIONS
from bench.report import BenchError, Report, placed
from bench.service import ROOT


def test_a_section_replaces_its_own_part_of_the_page():
    report = Report()
    report.target("Quick", "9 s", False)
    page = "before\n<!-- bench:speed -->\nold\n<!-- /bench:speed -->\nafter"
    written = placed(page, "speed", report.markdown(0))
    assert "| Quick | 9 s | **missed** |" in written
    assert placed(written, "speed", "old") == page
    with pytest.raises(BenchError, match="bench:scale"):
        placed(page, "scale", "")


def test_the_page_has_a_place_for_every_section():
    page = (ROOT / "docs/performance.md").read_text()
    assert all("NEW TABLES" in placed(page, section, "NEW TABLES") for section in SECTIONS)


def test_planning_a_value_loads_no_large_library_and_no_other_family():
    code = (
        "import sys, chalicelib.driver.plan, chalicelib.resources.registry as registry;"
        "registry.get('OS::Heat::Value'); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not set(imports.HEAVY) & set(loaded)
    assert imports.families(loaded) == ["heat"]
