import json
import re
import subprocess
from fractions import Fraction
from itertools import batched

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bestshot
from bestshot.video.file import VideoFile
from bestshot.video.h264 import FrameNumbers
from tests.tools import ffmpeg, http_server, program

H264 = "-c:v libx264 -preset ultrafast -crf 20"
CASES = {
    "a.mkv": "-c copy",
    "a.mov": "-c copy",
    "a.avi": "-c:v mpeg4 -q:v 3",
    "reordered.avi": "-c copy",
    "a.ts": "-c copy",
    "a.mpg": "-c:v mpeg2video -q:v 3 -bf 2",
    "a.asf": "-c:v wmv2 -q:v 3",
    "a.webm": "-c:v libvpx -deadline realtime -b:v 1M",
    "a.flv": "-c copy",
    "raw.h264": "-c copy",
    "raw.h265": "-c:v libx265 -preset ultrafast -x265-params log-level=none -f hevc",
    "raw.mjpeg": "-q:v 4",
    "mjpeg.avi": "-c:v mjpeg -q:v 4",
    "10-bit.mkv": f"{H264} -pix_fmt yuv420p10le",
    "grey.mkv": "-c:v ffv1 -pix_fmt gray",
    "rgb.mkv": "-c:v libx264rgb -preset ultrafast",
    "full-range.mp4": f"{H264} -vf scale=out_range=full -color_range pc",
    "422.mp4": f"{H264} -pix_fmt yuv422p",
    "interlaced.ts": "-vf fps=50,tinterlace=interleave_top -flags +ildct+ilme -c:v mpeg2video -q:v 3",
    "odd.mkv": f"{H264} -vf scale=641:361,setsar=1 -pix_fmt yuv444p",
    "odd.webm": "-vf scale=639:359,setsar=1 -c:v libvpx -deadline realtime -b:v 1M",
    "anamorphic.mp4": f"{H264} -vf scale=400:360,setsar=8/5",
    "late.ts": "-c copy -output_ts_offset 5000",
    "late.mkv": "-c copy -output_ts_offset 5000",
    "wrapping.ts": "-c copy -output_ts_offset 95440",
    "sound-first.mkv": "-f lavfi -i sine=d=12 -map 1 -map 0 -c:v copy",
    "sound.mp4": "-f lavfi -i sine=d=12 -map 1 -map 0 -c:v copy",
    "latin-1.avi": "-c:v mpeg4 -q:v 3 -metadata title=Entr\udce9e -metadata:s:v title=T\udcfcr",
    "a b: 100% %03d 門.MP4": "-c copy -f mp4",
}


def assert_the_demos_people(shots):
    first, second = sorted(shots, key=lambda shot: shot.time)
    assert 1.3 < first.time < 2.3 and 3.7 < second.time < 7
    for shot in shots:
        assert 1.1 < shot.box[3] / shot.box[2] < 1.55
        assert shot.scene.shape[:2] == pytest.approx((360, 640), abs=1)
        assert abs(shot.attributes["roll"]) < 15
    assert first.box[0] == pytest.approx(330 - 70 * first.time - 38, abs=15)
    blue, _, red = second.scene[int(second.box[1]) + 60, int(second.box[0]) + 15].tolist()
    assert red >= blue


@pytest.mark.parametrize("name", CASES)
def test_any_format_gives_the_same_people(clip, tmp_path, name):
    ffmpeg("-i", clip, *CASES[name].split(), f"file:{tmp_path / name}")
    assert_the_demos_people(list(bestshot.select(tmp_path / name)))


@pytest.mark.parametrize(("degrees", "turn"), [(90, "transpose=1"), (180, "hflip,vflip"), (270, "transpose=2")])
def test_rotation_in_the_metadata(clip, tmp_path, degrees, turn):
    ffmpeg("-i", clip, "-vf", turn, *H264.split(), tmp_path / "turned.mp4")
    with av.open(tmp_path / "turned.mp4") as source, av.open(tmp_path / "tagged.mp4", "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        stream.set_display_rotation(degrees)
        for packet in source.demux():
            if packet.size:
                packet.stream = stream
                target.mux(packet)
    assert_the_demos_people(list(bestshot.select(tmp_path / "tagged.mp4")))


def test_cover_art_is_not_the_video(clip, tmp_path):
    cv2.imwrite(str(tmp_path / "cover.png"), np.zeros((900, 900, 3), np.uint8))
    streams = ["-map", "0", "-map", "1", "-c", "copy", "-disposition:0", "attached_pic"]
    ffmpeg("-i", tmp_path / "cover.png", "-i", clip, *streams, tmp_path / "a.mp4")
    assert_the_demos_people(list(bestshot.select(tmp_path / "a.mp4")))


def test_a_change_of_size_within_a_track(clip, tmp_path):
    ffmpeg("-i", clip, "-t", 4.6, *H264.split(), tmp_path / "1.h264")
    ffmpeg("-i", clip, "-ss", 4.6, "-vf", "scale=1280:720", *H264.split(), tmp_path / "2.h264")
    (tmp_path / "both.h264").write_bytes((tmp_path / "1.h264").read_bytes() + (tmp_path / "2.h264").read_bytes())
    first, second = bestshot.select(tmp_path / "both.h264")
    assert first.last_seen < 3.7 and second.first_seen < 4 and second.last_seen > 6.5


def times(path, **options):
    with VideoFile(path, **options) as video:
        return [time for _, time, _ in video.frames()], video.damage.problems()


@pytest.mark.parametrize("stamps", ["N*N/900/TB", "floor(N/4)*0.16/TB"])
def test_times_agree_with_ffprobe(clip, tmp_path, stamps):
    path = tmp_path / "uneven.mkv"
    ffmpeg(
        "-i",
        clip,
        "-vf",
        f"settb=1/1000,setpts={stamps}",
        "-fps_mode",
        "passthrough",
        "-enc_time_base",
        "1/1000",
        *H264.split(),
        path,
    )
    probe = [
        program("ffprobe"),
        "-v",
        "error",
        "-show_entries",
        "frame=best_effort_timestamp_time",
        "-of",
        "json",
        path,
    ]
    expected = [
        float(frame["best_effort_timestamp_time"]) for frame in json.loads(subprocess.check_output(probe))["frames"]
    ]
    assert times(path) == (pytest.approx(expected, abs=1e-3), [])


def test_a_raw_stream_has_its_own_rate_unless_one_is_given(clip, tmp_path):
    ffmpeg("-r", 10, "-i", clip, *H264.split(), tmp_path / "a.h264")
    assert times(tmp_path / "a.h264")[0][10] == pytest.approx(1)
    assert times(tmp_path / "a.h264", fps=20)[0][10] == pytest.approx(0.5)


def test_timestamps_that_start_again_never_run_backwards(clip, tmp_path):
    ffmpeg("-i", clip, "-c", "copy", tmp_path / "a.ts")
    (tmp_path / "twice.ts").write_bytes((tmp_path / "a.ts").read_bytes() * 2)
    found, _ = times(tmp_path / "twice.ts")
    assert found == sorted(found) and found[-1] == pytest.approx(13.96, abs=0.2)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.flv"])
def test_a_truncated_file_gives_its_readable_part(cli, clip, out, tmp_path, name):
    ffmpeg("-i", clip, "-c", "copy", *["-movflags", "faststart"] * name.endswith("mp4"), tmp_path / name)
    content = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(content[: len(content) // 2])
    for _again in range(2):
        result = cli("run", tmp_path / name, "-o", out)
        assert result.status == 1 and re.search(r"breaks off at [23]\.\d s of 7", result.err)
        assert list(out.glob("*/faces/*.jpg"))


def lose(source, target, frames, how):
    """Copy a video with those frames' packets dropped, mostly overwritten (garbled), or wholly (ruined)."""
    with av.open(source) as reader, av.open(target, "w") as writer:
        stream = writer.add_stream_from_template(reader.streams.video[0])
        for index, packet in enumerate(reader.demux()):
            if index in frames and how == "garbled":
                content = bytes(packet)
                packet.update(content[: len(content) // 4].ljust(len(content), b"\x55"))
            if index in frames and how == "ruined":
                packet.update(b"\x55" * packet.size)
            if packet.size and not (index in frames and how == "dropped"):
                packet.stream = stream
                writer.mux(packet)


@pytest.mark.parametrize(
    ("codec", "how"),
    [("libx264", "dropped"), ("libx264", "garbled"), ("libx265 -x265-params log-level=none:open-gop=0", "dropped")],
)
def test_a_smeared_frame_is_never_a_shot(cli, clip, out, tmp_path, codec, how):
    options = "-preset ultrafast -tune zerolatency -g 30 -threads 2"  # a slice for each thread, on any machine
    ffmpeg("-i", clip, "-c:v", *codec.split(), *options.split(), tmp_path / "a.mkv")
    lose(tmp_path / "a.mkv", tmp_path / "lossy.mkv", range(33, 37), how)
    result = cli("run", tmp_path / "lossy.mkv", "-o", out, "--json")
    assert len(result.records) == 2 and not any(1.32 <= shot["time"] < 2.4 for shot in result.records)
    assert result.status == 1 and "damaged from 1." in result.err


def allowing_gaps(path):
    """Set gaps_in_frame_num_allowed_flag, as many cameras do."""
    command = [
        program("ffmpeg"),
        "-i",
        path,
        "-c",
        "copy",
        "-bsf:v",
        "trace_headers",
        "-frames",
        "1",
        "-f",
        "null",
        "-",
    ]
    bit = int(re.search(r"(\d+) +gaps_in_frame_num", subprocess.run(command, capture_output=True, text=True).stderr)[1])
    with av.open(path) as container:
        sequence = re.search(b"\0\0\1(\x67.{12})", container.streams.video[0].cctx.extradata, re.S)[1]
    changed = bytearray(sequence)
    changed[bit // 8] |= 128 >> bit % 8
    path.write_bytes(path.read_bytes().replace(sequence, changed))


@pytest.mark.parametrize(
    ("options", "lost"),
    [
        ("keyint=60", range(70, 73)),
        ("keyint=50", range(100, 101)),  # an IDR, after which the count happens to go on in order
        ("keyint=49", range(98, 99)),
        ("keyint=60", range(70, 86)),  # the count goes exactly round
        ("keyint=40:intra-refresh=1", range(70, 73)),
        ("keyint=1000", range(5, 8)),
    ],
)
def test_every_spoilt_frame_is_marked(clip, tmp_path, options, lost):
    encoding = ("-c:v", "libx264", "-preset", "ultrafast", "-x264-params", f"{options}:scenecut=0:threads=1")
    ffmpeg("-stream_loop", 1, "-i", clip, "-vf", "scale=320:192", *encoding, tmp_path / "a.ts")
    allowing_gaps(tmp_path / "a.ts")
    lose(tmp_path / "a.ts", tmp_path / "lossy.ts", lost, "dropped")
    with VideoFile(tmp_path / "a.ts") as whole, VideoFile(tmp_path / "lossy.ts") as lossy:
        true = {round(time, 2): frame for frame, time, _ in whole.frames()}
        sound = {round(time, 2): frame for frame, time, _ in lossy.frames() if not frame.damaged}
    assert not any(frame.damaged for frame in true.values())
    assert all(cv2.absdiff(frame.grey, true[time].grey).max() < 4 for time, frame in sound.items())
    assert len(sound) > 250 or "1000" in options


@pytest.mark.parametrize("codec", ["libx264 -bf 0", "libx264", "libx265 -x265-params log-level=none"])
def test_damage_reads_the_same_on_a_second_core(clip, tmp_path, codec):
    ffmpeg("-i", clip, "-c:v", *codec.split(), "-preset", "veryfast", "-g", 25, "-sc_threshold", 0, tmp_path / "a.mkv")
    ruined = (range(33, 37), range(70, 75), range(148, 150), range(172, 173), range(174, 175))
    garbled = (range(33, 37), range(70, 75), range(170, 175)) if "264" in codec else ()  # H.265's may still parse
    for frames, how in [(each, "ruined") for each in ruined] + [(each, "garbled") for each in garbled]:
        lose(tmp_path / "a.mkv", tmp_path / "lossy.mkv", frames, how)
        one, two = (times(tmp_path / "lossy.mkv", threads=threads, preview_gap=0.3) for threads in (1, 2))
        assert one == two and "damaged" in one[1][0]


@pytest.mark.parametrize("threads", [1, 2, 4])
def test_b_frames_before_a_garbled_picture_are_marked_too(clip, tmp_path, threads):
    encoding = ("-preset", "veryfast", "-x264-params", "keyint=10:scenecut=0:b-adapt=0:threads=1")
    ffmpeg("-i", clip, "-vf", "scale=320:192,noise=alls=8:allf=t", *encoding, tmp_path / "a.mkv")
    lose(tmp_path / "a.mkv", tmp_path / "lossy.mkv", [20 * n + n % 8 + 1 for n in range(8)], "garbled")
    with VideoFile(tmp_path / "a.mkv") as whole, VideoFile(tmp_path / "lossy.mkv", threads=threads) as lossy:
        pairs = [(true.frame, found.frame) for true, found in zip(whole.frames(), lossy.frames(), strict=True)]
        assert lossy.stream.cctx.thread_count == threads + (threads > 1)
    noticed = [gop for gop in batched(pairs, 10, strict=False) if any(found.garbled for _, found in gop)]
    assert len(noticed) >= 4  # some rubbish parses
    assert all(found.damaged or (found.grey == true.grey).all() for gop in noticed for true, found in gop)


@pytest.mark.parametrize("name", ["a.mkv", "a.ts"])
@pytest.mark.parametrize(
    "options", ["bframes=3:b-pyramid=normal", "open-gop=1:bframes=2", "tff=1", "intra-refresh=1", "cqm=jvt:slices=3"]
)
def test_only_a_lost_reference_counts_as_a_gap(clip, tmp_path, name, options):
    ffmpeg(
        "-i",
        clip,
        "-vf",
        "scale=160:96",
        "-c:v",
        "libx264",
        "-preset",
        "veryfast",
        "-x264-params",
        f"keyint=50:{options}",
        tmp_path / name,
    )
    assert times(tmp_path / name)[1] == []
    lose(tmp_path / name, tmp_path / f"lossy-{name}", range(60, 65), "dropped")
    (problem,) = times(tmp_path / f"lossy-{name}")[1]
    assert problem.startswith("damaged from 2.")


@given(
    st.binary(max_size=40), st.lists(st.tuples(st.sampled_from(b"\x67\x65\x41"), st.binary(max_size=30)), max_size=4)
)
def test_any_bytes_can_be_checked_for_gaps(extradata, units):
    numbers = FrameNumbers(extradata)
    assert all(numbers.follows_a_gap(b"\0\0\1" + bytes([kind]) + rest) in (False, True) for kind, rest in units)


@pytest.mark.parametrize("name", ["a.m3u8", "a.mp4"])
def test_a_playlist_opens_nothing_else(cli, clip, out, tmp_path, name):
    asked = []
    ffmpeg("-i", clip, "-c", "copy", tmp_path / "other.ts")
    with http_server(lambda handler: asked.append(handler.path)) as address:
        head = "#EXTM3U\n#EXT-X-TARGETDURATION:7\n#EXT-X-MEDIA-SEQUENCE:0\n#EXTINF:7,\n"
        for text in (
            f"{head}{address}/a.ts\n#EXT-X-ENDLIST\n",
            f"{head}other.ts\n#EXT-X-ENDLIST\n",
            "ffconcat version 1.0\nfile other.ts\n",
        ):
            (tmp_path / name).write_text(text)
            result = cli("run", tmp_path / name, "-o", out, "--json")
            assert (result.status, result.records) == (1, [])
    assert not asked


def test_frames_past_the_limit_are_refused(cli, out, tmp_path):
    with av.open(tmp_path / "huge.avi", "w") as container:
        stream = container.add_stream("mjpeg", Fraction(1), width=8448, height=8448, pix_fmt="yuvj420p")
        container.mux(stream.encode(av.VideoFrame(8448, 8448, "yuvj420p")))
    result = cli("run", tmp_path / "huge.avi", "-o", out)
    assert result.status == 1 and "limit" in result.err
