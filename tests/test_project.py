"""The package as a whole: its examples, its manual and its shape."""

import re
import subprocess
import sys
from pathlib import Path

import cv2
import pytest

import bestshot
from bestshot.inference.manifest import BUNDLED, MANIFEST
from tests.tools import stored

ROOT = Path(__file__).parents[1]


def example(name, *arguments):
    command = [sys.executable, ROOT / "examples" / name, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_the_demo(tmp_path):
    assert "Found 2 visits" in example("demo.py", tmp_path) and len(stored(tmp_path / "shots")) == 2


def test_the_own_loop_example(clip):
    assert example("own_loop.py", clip).count("quality") == 2


def test_the_recogniser_example(clip, portraits, shared, tmp_path):
    cv2.imwrite(str(tmp_path / "Hopper.png"), portraits[0])
    said = example("recognise.py", clip, shared / "models" / "mbf_espressif.onnx", tmp_path / "Hopper.png")
    assert re.findall(r"s: (.*) \(", said) == ["Hopper", "a stranger"]


def test_the_main_job_opens_no_connection(clip, out):
    guard = "import sys; sys.addaudithook(lambda event, _: event.startswith('socket.') and print(event))"
    program = f"{guard}; from bestshot.cli import main; main()"
    result = subprocess.run([sys.executable, "-c", program, "run", clip, "-o", out], capture_output=True, text=True)
    assert "Found 2 visits" in result.stdout and "socket." not in result.stdout.replace("socket.gethostname", "")


def test_the_manual_has_every_setting_with_its_default():
    manual = (ROOT / "docs" / "settings.md").read_text()
    for name, field in bestshot.Settings.model_fields.items():
        default = "" if field.default is None else f"`{str(field.default).lower()}`"
        assert name == "zones" or f"| `{name}` | {default} | {field.description} |" in manual


@pytest.mark.parametrize("page", [ROOT / "README.md", *ROOT.glob("[dmt]*/**/*.md")], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\(([^)#:]+)[^):]*\)", page.read_text()):
        assert (page.parent / target).exists()


def test_sql_is_only_in_the_store():
    statement = re.compile(r"\b(SELECT .* FROM|INSERT INTO|UPDATE \w+ SET|DELETE FROM)\b")
    holders = {path.parent.name for path in (ROOT / "bestshot").rglob("*.py") if statement.search(path.read_text())}
    assert holders == {"store"}


def test_no_weights_carry_a_path_of_the_machine_that_made_them():
    assert not any(b"site-packages" in path.read_bytes() for path in (ROOT / "bestshot" / "weights").iterdir())


@pytest.mark.parametrize(
    "path", [*sorted(BUNDLED.glob("*.onnx")), BUNDLED / "opinion.json"], ids=lambda path: path.stem
)
def test_the_manifest_and_a_card_describe_each_shipped_file(path):
    assert MANIFEST[path.stem].path() == path
    assert MANIFEST[path.stem].sha256 in (ROOT / "models" / path.stem.partition("-")[0] / "README.md").read_text()


def test_every_download_is_pinned():
    downloads = [weights for weights in MANIFEST.values() if weights.hub]
    assert downloads and all(
        len(each.sha256) == 64 and re.fullmatch("[0-9a-f]{40}", each.hub.revision) for each in downloads
    )
