"""CPU time against decoding alone and against the peer pipeline, and then at the edges.

    python -m eval.speed WORK PEERS/bin/python [--only PART]

WORK keeps the clips. `eval/peer.py` says how to make the peer's environment.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from eval import clips, crowd
from eval.measure import BESTSHOT, COLUMNS, Command, measure
from eval.parts import run_parts
from eval.tables import table
from examples import demo

DECODE = """import av, sys
with av.open(sys.argv[1]) as container:
    container.streams.video[0].cctx.thread_count = 1
    for frame in container.decode(video=0): pass"""
_PEER = Path(__file__).with_name("peer.py")


def run(*arguments: object, cores: int | None = None, turn: float = 0.5) -> Command:
    return Command(*BESTSHOT, "run", *arguments, "-o", "OUT", "--json", cores=cores, turn=turn)


def decode(clip: Path) -> Command:
    return Command(sys.executable, "-c", DECODE, clip)


def against_peer(work: Path, python: Path) -> None:
    def rows(clip: Path) -> Iterator[list[object]]:
        commands = {
            "Decoding alone": decode(clip),
            "Peer, 10 frames a second": Command(python, _PEER, clip, 10, "OUT", cores=1, turn=1.5),
            "bestshot": run(clip, turn=0.45),
            "bestshot on one core": run(clip, cores=1, turn=0.7),
        }
        limit, peer, *_ = results = measure(*commands.values())
        for name, result in zip(commands, results, strict=True):
            ratios = f"{result.cpu / limit.cpu:.2f}", f"{result.cpu / peer.cpu:.3f}"
            found = clips.people(result.records) if result is not limit else ("", "")
            quality = [f"{mean:.1f}" for mean in clips.quality(result.records)] if "bestshot" in name else ("", "")
            yield [name, *result.cells, *ratios, *found, *quality]

    columns = ["", *COLUMNS, "× decoding", "× peer", "People", "Surplus", "Mean quality", "Of each person's best"]
    table("Busy: 242 s, 216 people", columns, rows(clips.busy(work, 9)))
    table("Quiet: 243 s, 48 people", columns, rows(clips.quiet(work)))


def every_frame(work: Path, python: Path) -> None:
    clip = clips.busy(work)
    peer, ours = results = measure(
        Command(python, _PEER, clip, 0, "OUT", cores=1, turn=2),
        run(clip, "--follow-rate", 30, "--scan-rate", 30, cores=1, turn=1),
    )
    rows = (
        [name, *each.cells, *clips.people(each.records)]
        for name, each in zip(("Peer", "bestshot"), results, strict=True)
    )
    table(
        f"Every frame of 81 s: {ours.cpu / peer.cpu:.3f} of the peer's CPU", ["", *COLUMNS, "People", "Surplus"], rows
    )


def skim(work: Path, _python: Path) -> None:
    clip = clips.mostly_idle(work)
    limit, skimmed = measure(decode(clip), run(clip, "--skim", cores=1, turn=0.1))
    row = [*skimmed.cells, f"{limit.cpu:.1f}", f"{skimmed.cpu / limit.cpu:.3f}", *clips.people(skimmed.records)]
    columns = [*COLUMNS, "Decoding alone, CPU s", "× decoding", "People", "Surplus"]
    table("--skim: 540 s, 95% idle", columns, [row])


def cores(work: Path, _python: Path) -> None:
    def rows() -> Iterator[list[object]]:
        for name, files in (
            ("Two files", [clips.busy(work, 2), clips.busy(work, 2, copy=1)]),
            ("Three files", [clips.busy(work, copy=number) for number in range(3)]),
            ("A short file and a long one", [clips.busy(work, 1), clips.busy(work, 6)]),
            ("One file", [clips.busy(work, 10)]),
            ("One file with B-frames", [clips.reordered(work)]),
        ):
            one, two = measure(run(*files, cores=1, turn=1.7), run(*files, cores=2, turn=1))
            same = sorted(map(str, one.records)) == sorted(map(str, two.records))
            yield [name, f"{one.wall / two.wall:.2f}", f"{one.megabytes:.0f}, {two.megabytes:.0f}", same]

    table("One core against two", ["", "Speed-up", "Peak MB on one, and on two", "The same shots"], rows())
    memory: dict[str, list[object]] = {
        "One source, 27 s": [clips.once(work)],
        "One source, 269 s": [clips.busy(work, 10)],
        "Three sources at once": [*(clips.busy(work, copy=number) for number in range(3)), "--workers", 3],
    }
    table("Memory at 1080p", ["", *COLUMNS], ([name, *run(*each).alone().cells] for name, each in memory.items()))


def edges(work: Path, _python: Path) -> None:
    many = work / "fifty.mp4"
    if not many.exists():
        portraits = demo.portraits()
        wall = demo.lobby(2020, 1080)
        for index in range(50):
            demo.place(wall, portraits[index % 2], 180 + index % 10 * 180, 130 + index // 10 * 205, 0.8)
        demo.write_clip(many, (np.ascontiguousarray(wall[:, n * 2 // 5 :][:, :1920]) for n in range(250)))
    videos = {
        "360p, 10 s": clips.variant(work, "360p", "-vf scale=480:360 -b:v 600k"),
        "4K, 10 s": clips.ultra_hd(work),
        "1080p H.265, 10 s": clips.h265(work),
        "50 faces at 1080p, 10 s": many,
        "crowd.mp4, 27 s": crowd.clip(),
    }
    results = {name: measure(run(clip), decode(clip)) for name, clip in videos.items()}
    rows = ([name, *ours.cells, f"{limit.cpu:.2f}"] for name, (ours, limit) in results.items())
    table("bestshot run", ["Clip", *COLUMNS, "Decoding alone, CPU s"], rows)


if __name__ == "__main__":
    run_parts(__doc__, ["work", "python"], against_peer, every_frame, skim, cores, edges)
