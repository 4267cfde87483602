import json
from pathlib import Path
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bestshot import SettingsError
from bestshot.config.addresses import Address, redact
from bestshot.config.site import load_site, only_settings


def load(tmp_path, text, **flags):
    (tmp_path / "site.yaml").write_text(text, newline="")
    return load_site(tmp_path / "site.yaml", flags)


@pytest.mark.parametrize(
    "text",
    [
        "min_face: 40\nmargin: 0.5\nscene: false\n",
        "\ufeff# Site\r\n\r\nMin-Face: '40'\r\nMARGIN: 0,5\r\nscene: No\r\ndetector: Builtin\r\ntop:\r\n",
        "{min face: 40, margin: 5e-1, scene: off}",
    ],
)
def test_yaml_as_people_write_it(tmp_path, text):
    site = load(tmp_path, text)
    assert (site.min_face, site.margin, site.scene, site.top) == (40, 0.5, False, 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("top: 2\nmin_fase: 40", "line 2: min_fase: unknown setting; did you mean min_face?"),
        ("\ntop: many", "line 2: top: Input should be a valid integer"),
        ("top: 2\nTop: 3", "line 2: Top is given twice"),
        ("margin: nan", "line 1: margin: Input should be a finite number"),
        ("cameras:\n  door:\n    url: rtsp://a:secret@b\n    zone: 1", "line 4: cameras.door.zone: unknown setting"),
        (
            "zones:\n  include: [[[0, 0], [640, 0], [9, 9]]]",
            "line 2: zones.include.0.1.0: Input should be less than or equal to 1",
        ),
        ("cameras:\n\tdoor: rtsp://a:secret@b", "line 2: not valid YAML (indent with spaces, not tabs)"),
        ("cameras:\n  door:\n    password: *secret", "line 3: not valid YAML"),
        ("- a\n- b", "expected settings as lines of key: value"),
        ("a: " + "[" * 5000, "nested deeper than the limit"),
        (
            "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9)),
            "expand past the limit",
        ),
        ("#" * (2 << 20), "larger than the limit"),
    ],
    ids=range(12),
)
def test_a_fault_is_named_with_its_line(tmp_path, text, message):
    with pytest.raises(SettingsError) as raised:
        load(tmp_path, text)
    assert message in str(raised.value) and "secret" not in str(raised.value)


def test_flags_come_before_a_cameras_settings_and_those_before_the_top(tmp_path):
    text = "top: 2\nmin_face: 40\nmodel: models\\a.onnx\n"
    text += "cameras:\n  a: rtsp://a\n  b: {url: rtsp://b, top: 3, margin: 1, password: 0123}"
    a, b = load(tmp_path, text, margin="0.2").cameras.values()
    assert [(camera.top, camera.min_face, camera.margin) for camera in (a, b)] == [(2, 40, 0.2), (3, 40, 0.2)]
    assert a.model == tmp_path / "models" / "a.onnx" and b.password.get_secret_value() == "0123"


@pytest.mark.parametrize("file", [Path("examples/site.yaml"), *sorted(Path("trackers").glob("*.yaml"))], ids=str)
def test_the_shipped_files_load(file):
    assert load_site(file, {}).model_fields_set


@given(st.text("ab12@#/%:?&+ é", min_size=1, max_size=12), st.booleans())
def test_any_password_is_read_raw_or_encoded_and_never_shown(middle, encoded):
    password = f"Q{middle}Z"
    url = f"rtsp://admin:{quote(password, safe='') if encoded else password}@cam.example:554/a/b?channel=2&key=Q"
    address = Address.parse(url, ("rtsp",))
    assert password in address.passwords and str(address) == "rtsp://cam.example:554/a/b?channel=2"
    assert not {"Q", "Z"} & set(repr(address) + redact(url) + redact(url.replace("://", ":/")))


def test_an_at_sign_in_the_path_never_changes_the_host():
    assert Address.parse("https://hooks.example/a@other.example/b", ("https",)).host == "hooks.example"
    with pytest.raises(SettingsError, match="could name two hosts"):
        Address.parse("https://user:secret@hooks.example/a@other.example/b", ("https",))


def test_passwords_come_from_the_environment(monkeypatch):
    monkeypatch.setenv("DOOR", "p@ss")
    assert Address.parse("rtsp://a:${DOOR}@cam", ("rtsp",)).passwords == ("p@ss",)
    with pytest.raises(SettingsError, match="UNSET is not set"):
        Address.parse("rtsp://a:${UNSET}@cam", ("rtsp",))


def test_exclusions_add_up_and_quoted_text_stays_as_typed(tmp_path):
    common, own = [(0, 0), (1, 0), (1, 1)], [(0, 0), (0, 1), (1, 1)]
    (tmp_path / "site.yaml").write_text(
        f"zones: {{exclude: [{json.dumps(common)}]}}\nmqtt: {{url: 'mqtt://broker', topic: '12,34'}}\ncameras:\n"
        f"  a: {{url: 'rtsp://a', zones: {{exclude: [{json.dumps(own)}]}}}}\n"
        f"  b: {{url: 'rtsp://b', zones: {{include: [{json.dumps(own)}]}}}}\n  c: rtsp://c\n"
    )
    site = load_site(tmp_path / "site.yaml", {})
    assert [only_settings(each).zones.exclude for each in site.cameras.values()] == [[common, own], [common], [common]]
    assert site.mqtt.topic == "12,34"
