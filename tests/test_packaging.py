import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parent.parent
USE_BUNDLED_FILES = """
import callgate
from callgate.bench.suites import load_suite
from callgate.chaos.loading import load_scenario
from callgate.guard.loading import load_policy
print(callgate.__file__, load_policy("strict").stamp.name, load_scenario("rate-limit").name, load_suite("chains").name)
"""


def test_the_wheel_holds_every_file_and_finds_bundled_ones_by_bare_name(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    site = tmp_path / "site"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    source = ROOT / "proxy"
    files = [path for path in source.rglob("*") if path.is_file() and "__pycache__" not in path.parts]
    assert [path for path in files if not (site / path.relative_to(source)).exists()] == []
    result = subprocess.run(
        [sys.executable, "-c", USE_BUNDLED_FILES], cwd=site, capture_output=True, text=True, check=False
    )
    assert result.stdout.split() == [str(site / "callgate" / "__init__.py"), "strict", "rate-limit", "chains"], (
        result.stderr
    )
