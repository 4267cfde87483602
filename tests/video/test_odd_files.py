"""Files that are not as their metadata says."""

import random
import struct
from datetime import UTC, datetime, timedelta

import av
import cv2
import numpy as np
import pytest
from PIL import Image

import bestshot
from bestshot.video.file import VideoFile
from tests.tools import copied, ffmpeg, stored
from tests.video.test_file import H264, assert_the_demos_people, times


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ("transpose=1", "turned 270° clockwise"),
        ("transpose=2", "turned 90° clockwise"),
        ("hflip,vflip", "turned 180°"),
        ("scale=320:360,setsar=1", "stretched to 16:9"),
    ],
)
def test_the_faces_say_what_the_metadata_does_not(clip, tmp_path, change, said):
    ffmpeg("-i", clip, "-vf", change, *H264.split(), tmp_path / "a.mp4")
    with pytest.warns(match=said):
        assert_the_demos_people(list(bestshot.select(tmp_path / "a.mp4")))


def test_a_turn_is_said_and_remembered(cli, clip, out, tmp_path):
    (folder := tmp_path / "door").mkdir()
    for name, stretch in (("1.mp4", ("-t", 3.6)), ("2.mp4", ("-ss", 3.6))):
        ffmpeg("-i", clip, *stretch, "-vf", "transpose=2", *H264.split(), folder / name)
        assert "turned 90° clockwise" in cli("run", folder, "--join", "-o", out).out
    assert [shot["size"] for shot in stored(out)] == [[640, 360]] * 2


def test_someone_who_lies_down_first_does_not_lose_those_who_stand(clip, tmp_path):
    sideways = "[0]trim=0:3.6,transpose=1,scale=-2:480,crop=270:360,pad=640:360:200,tpad=stop_duration=4,setsar=1[a]"
    ffmpeg("-i", clip, "-filter_complex", f"{sideways};[a][0]concat", *H264.split(), tmp_path / "a.mp4")
    with pytest.warns():
        upright = [shot for shot in bestshot.select(tmp_path / "a.mp4") if shot.time > 7]
    assert [shot.size for shot in upright] == [(640, 360)] * 2


def test_the_settings_overrule_metadata_and_faces(clip, tmp_path):
    wrong = copied(clip, tmp_path / "wrong.mp4", lambda stream: stream.set_display_rotation(90))
    assert_the_demos_people(list(bestshot.select(wrong, rotate=0)))
    ffmpeg("-i", clip, "-vf", "transpose=2,scale=360:400,setsar=1", *H264.split(), tmp_path / "a.mp4")
    assert_the_demos_people(list(bestshot.select(tmp_path / "a.mp4", rotate=90, aspect="9:16")))
    assert not [shot for shot in bestshot.select(tmp_path / "a.mp4", rotate=0) if shot.quality > 40]


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("flip", ["hflip", "vflip"])
def test_a_matrix_that_mirrors(clip, tmp_path, degrees, flip):
    """FFmpeg turns counter-clockwise, and then flips."""
    tagged = copied(clip, tmp_path / "a.mp4", lambda stream: stream.set_display_rotation(degrees, **{flip: True}))
    with VideoFile(clip) as plain, VideoFile(tagged) as video:
        expected = np.flip(np.rot90(next(plain.frames()).frame.grey, degrees // 90), int(flip == "hflip"))
        assert (next(video.frames()).frame.grey == expected).all()


def test_a_rate_overrules_the_timestamps(clip):
    first = min(bestshot.select(clip, fps=10), key=lambda shot: shot.time)
    assert first.time == first.frame / 10 and first.video["time"] == pytest.approx(first.frame / 25)


def test_each_cameras_stream_is_read_and_a_sub_stream_is_not(cli, clip, out, tmp_path):
    streams = "[0]split=3[a][b][c];[b]hflip,scale=480:270[other];[c]scale=320:180[small]"
    maps = "-map [small] -map [a] -map [other]".split()
    ffmpeg("-i", clip, "-filter_complex", streams, *maps, *H264.split(), tmp_path / "a.mkv")
    assert cli("run", tmp_path / "a.mkv", "-o", out).status == 0
    found = [(shot["source"][-7:], shot["video"]["stream"], shot["size"][0]) for shot in stored(out)]
    assert found == [(found[0][0], 1, 640)] * 2 + [("a.mkv#2", 2, 480)] * 2
    assert cli("run", tmp_path / "a.mkv", "-o", out).out.count("already done") == 2
    assert len(list(bestshot.select(tmp_path / "a.mkv"))) == 4


@pytest.mark.parametrize(("name", "place"), [("a.ts", 0.45), ("a.ts", 0), ("a.mkv", 0.45), ("a.asf", 0.45)])
def test_reading_goes_on_after_a_hole(cli, clip, out, tmp_path, name, place):
    ffmpeg("-i", clip, "-vf", "noise=alls=9:allf=t", *H264.split(), "-g", 10, path := tmp_path / name)
    content = bytearray(path.read_bytes())
    start = round(place * len(content))
    content[start : start + (512 << 10)] = bytes(512 << 10)
    path.write_bytes(content)
    result = cli("run", path, "-o", out, "--json")
    assert (result.status, len(result.records)) == (1, 2) and (
        "damaged from" if place else "start is lost"
    ) in result.err


@pytest.mark.parametrize("options", ["-bf 0", "-bf 3"])
@pytest.mark.parametrize(("wrong", "by"), [([60], 3600), ([60], -900), ([0], 3600), ([60, 61, 62], 40), ([170], 3600)])
def test_a_stray_timestamp_shifts_nothing(clip, tmp_path, options, wrong, by):
    ffmpeg("-i", clip, "-preset", "veryfast", *options.split(), "-output_ts_offset", 1000, path := tmp_path / "a.ts")
    expected, content = times(path), bytearray(path.read_bytes())
    headers = [
        content.index(b"\0\0\1\xe0", at) for at in range(0, len(content), 188) if content[at + 1 : at + 3] == b"\x41\0"
    ]
    for header in (headers[index] for index in wrong):
        for at in (header + 9, header + 14)[: content[header + 8] // 5]:
            bits = int.from_bytes(content[at : at + 5])
            stamp = ((bits >> 33 & 7) << 30 | (bits >> 17 & 32767) << 15 | bits >> 1 & 32767) + by * 90_000
            bits = bits >> 36 << 36 | stamp >> 30 << 33 | (stamp >> 15 & 32767) << 17 | (stamp & 32767) << 1
            content[at : at + 5] = (bits | 0x100010001).to_bytes(5)
    path.write_bytes(content)
    found, problems = times(path)
    assert found == pytest.approx(expected[0], abs=1e-3) and not problems
    with VideoFile(path) as video:
        assert video.survey().duration == pytest.approx(7)


@pytest.mark.parametrize("codec", ["libx264", "libx265 -x265-params log-level=none -f hevc"])
def test_an_index_after_a_raw_stream_is_no_damage(clip, tmp_path, codec):
    path, rng = tmp_path / f"a.{'h264' if '264' in codec else 'h265'}", random.Random(0)
    ffmpeg("-i", clip, "-preset", "veryfast", "-c:v", *codec.split(), path)
    content = path.read_bytes()
    for order in "<>":
        entries = (
            struct.pack(f"{order}IIII", n, 1 + (n % 9 == 0), rng.randrange(1 << 24), 256 + n) for n in range(900)
        )
        path.write_bytes(content + b"HXFI" + b"".join(entries))
        found, problems = times(path)
        assert len(found) >= 175 and not problems


def test_an_mp4_that_was_never_closed(cli, clip, out, tmp_path):
    ffmpeg("-i", clip, "-c", "copy", path := tmp_path / "a.mp4")
    path.write_bytes(path.read_bytes().partition(b"moov")[0][:-4])
    assert "its index (the moov box) is missing" in cli("run", path, "-o", out).err


def test_a_dahua_file_is_dated_by_its_frames(clip, tmp_path):
    ffmpeg("-i", clip, *H264.split(), tmp_path / "a.h264")
    with av.open(tmp_path / "a.h264") as source, (tmp_path / "a.dav").open("wb") as file:
        for number, packet in enumerate(packet for packet in source.demux() if packet.size):
            at = datetime(2026, 5, 1, 8) + timedelta(seconds=number / 25)
            date = (at.year - 2000) << 26 | at.month << 22 | at.day << 17 | at.hour << 12 | at.minute << 6 | at.second
            size, kind = packet.size + 40, 0xFD if packet.is_keyframe else 0xFC
            file.write(struct.pack("<4sIIIIHBB", b"DHAV", kind, number, size, date, number * 40, 8, 0))
            file.write(bytes([0x80, 0, 80, 45, 0x81, 0, 8, 25]) + bytes(packet) + struct.pack("<4sI", b"dhav", size))
    first, _ = bestshot.select(tmp_path / "a.dav", timezone="Europe/Berlin")
    assert first.recorded_at == datetime(2026, 5, 1, 6, tzinfo=UTC) + timedelta(seconds=first.frame / 25)
    with pytest.warns(match="give timezone"):
        assert [shot.recorded_at for shot in bestshot.select(tmp_path / "a.dav")] == [None, None]


TO_HDR = "zscale=tin=bt709:pin=bt709:min=bt709:rin=tv:t={}:p=bt2020:m=bt2020nc:npl=203,format=yuv420p10le"


@pytest.mark.parametrize(
    "change",
    [
        TO_HDR.format("smpte2084"),
        TO_HDR.format("arib-std-b67"),
        "zscale=min=bt709:rin=tv:m=ycgco,format=yuv420p",
        "zscale=min=bt709:rin=tv:m=bt2020nc,format=yuv420p10le,setparams=colorspace=bt2020c",
    ],
    ids=["PQ", "HLG", "YCgCo", "constant luminance"],
)
def test_other_colours_come_out_as_in_plain_video(portraits, tmp_path, change):
    cv2.imwrite(str(tmp_path / "a.png"), image := cv2.resize(portraits[1], (256, 256)) // 5 * 4)
    as_video = "scale=out_color_matrix=bt709,format=yuv444p"
    ffmpeg("-i", tmp_path / "a.png", "-vf", f"{as_video},{change}", "-c:v", "libx264", "-qp", 0, tmp_path / "a.mkv")
    with VideoFile(tmp_path / "a.mkv") as video:
        frame = next(video.frames()).frame
        assert abs(frame.bgr().astype(int) - image).mean() < 5 and frame.grey.shape == (256, 256)


def test_heic_is_read_and_other_pictures_are_named(cli, portraits, tmp_path):
    Image.fromarray(portraits[1][..., ::-1]).save(tmp_path / "IMG_1.HEIC")
    (tmp_path / "IMG_2.DNG").touch()
    result = cli("score", tmp_path, "--json")
    assert result.records[0]["quality"] > 50 and result.status == 1 and "IMG_2.DNG: not read" in result.err


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", "-g 20"),
        ("a.ts", "-x264-params keyint=20:open-gop=1"),
        ("a.ts", "-x264-params keyint=20:intra-refresh=1"),
        ("a.h264", "-g 20"),
        ("a.mkv", "-c:v libx265 -x265-params log-level=none:keyint=20"),
        ("a.mpg", "-c:v mpeg2video -bf 2"),
        ("a.avi", "-c:v mpeg4"),
        ("a.avi", "-c:v libx264 -g 20"),
    ],
)
def test_reading_from_the_middle_gives_the_same_frames(clip, tmp_path, name, options):
    ffmpeg("-i", clip, "-vf", "scale=320:180", *options.split(), tmp_path / name)

    def read(since):
        with VideoFile(tmp_path / name) as video:
            frames = [(round(time, 3), number, frame.grey.tobytes()) for frame, time, number in video.frames(since)]
            return frames, video.damage.problems()

    whole, _ = read(0)
    for since in (0.5, 3.21, 4.01, 6.9):
        assert read(since) == ([frame for frame in whole if frame[0] >= since], [])
    with VideoFile(tmp_path / name) as video:
        assert video.survey()[:2] == (175, pytest.approx(whole[-1][0] + 0.04, abs=0.1))
