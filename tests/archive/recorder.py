"""A recording, and a recorder that exports stretches of it."""

from datetime import UTC, datetime, timedelta
from fractions import Fraction

import av
import pytest

from tests.tools import on_a_wall, stored

FPS, SECONDS = 10, 30
START = datetime(2026, 5, 1, 8, 0, 7, tzinfo=UTC)
NAMED = ("--join", "--name-time", "%Y%m%d_%H%M%S", "--timezone", "UTC")
ENTRIES = (0.5, 2.3, 4.4, 5.1, 12.7, 14.2, 16.9, 22.1, 23.6, 26.8)
"""When each person comes. They walk for 3.6 s, and nobody is there from 8.7 s to 12.7 s."""
EVERYONE = list(range(len(ENTRIES)))


def street(faces):
    for number in range(FPS * SECONDS):
        image = on_a_wall()
        for index, (face, entry) in enumerate(zip(faces, ENTRIES, strict=True)):
            if 0 <= (time := number / FPS - entry) < 3.6:
                x, y = round(20 + 130 * time), 30 + 170 * (index % 2)
                image[y : y + 120, x + 12 : x + 84] = face[:, 12:84]  # less the neighbours in its margins
        yield image


def encoded(images, path, gop=FPS):
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", FPS, {"preset": "veryfast", "x264-params": f"keyint={gop}:scenecut=0"})
        stream.cctx.width, stream.cctx.height, stream.cctx.thread_count = 640, 360, 1
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        container.mux(stream.encode(None))
    return path


class Recorder:
    def __init__(self, footage, folder, fps=FPS):
        self.footage, self.folder, self.fps = footage, folder, fps
        folder.mkdir(exist_ok=True)

    def export(self, since, until, name="%Y%m%d_%H%M%S.mp4", dated=False):
        """Those whole seconds, copied without encoding again. If `dated`, the metadata has their time."""
        time = START + timedelta(seconds=since)
        path = self.folder / time.strftime(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        with av.open(self.footage) as source, av.open(path, "w", container_options={"fflags": "+bitexact"}) as target:
            video = source.streams.video[0]
            stream = target.add_stream_from_template(video)
            target.metadata.update({"creation_time": time.isoformat()} if dated else {})
            shift = video.start_time + round(Fraction(since) / video.time_base)
            for index, packet in enumerate(source.demux(video)):
                if packet.size and since * self.fps <= index < until * self.fps:
                    packet.pts, packet.dts, packet.stream = packet.pts - shift, packet.dts - shift, stream
                    target.mux(packet)
        return path


def seconds(shot, key="time"):
    """From the recording's start."""
    dated = shot["recorded_at"] and (datetime.fromisoformat(shot["recorded_at"]) - START).total_seconds()
    return round(shot[key] + (0 if dated is None else dated - shot["time"]), 2)


def visits(folder):
    """When each began and ended, whose it is, and its shot's quality."""
    found = []
    for shot in stored(folder):
        entry = seconds(shot) - (shot["box"][0] + shot["box"][2] / 2 - 68) / 130
        person = min(range(len(ENTRIES)), key=lambda index: abs(ENTRIES[index] - entry))
        found.append((seconds(shot, "first_seen"), seconds(shot, "last_seen"), person, shot["quality"]))
    return sorted(found)


def people(folder):
    return sorted(person for _, _, person, _ in visits(folder))


def assert_same_visits(folder, clean):
    """A face may be noticed one scan sooner or later, and among nearly equal frames the choice can differ."""
    ours, expected = visits(folder), visits(clean)
    assert people(folder) == people(clean) == EVERYONE
    for (*span, person, quality), (*clean_span, clean_person, clean_quality) in zip(ours, expected, strict=True):
        assert span == pytest.approx(clean_span, abs=0.31) and person == clean_person
        assert quality == pytest.approx(clean_quality, abs=4)
