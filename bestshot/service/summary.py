"""What a run says at its end. A miss must never look as if nobody came."""

from pathlib import Path

from bestshot.core.text import counted
from bestshot.service.outcome import Outcome
from bestshot.service.run import RunResult
from bestshot.service.sources import Files

_CAUSES = {
    "too_small": "seen but too small (lower --min-face to include them)",
    "outside_zones": "seen only outside the zones",
    "damaged_frames": "seen only in damaged frames",
    "low_quality": "below --min-quality",
    "glimpsed": "too faint and brief to be sure of",
    "picture": "taken for a picture on the wall that already has a shot",
    "deleted": "left out, having been deleted before",
    "labelled": "left with the old shot, whose labels the new one has no frames for",
}
_NAMED = 20


def summary(files: Files, result: RunResult, folder: Path) -> list[str]:
    outcomes = result.outcomes()
    lines = [line for outcome in outcomes for line in _of_source(outcome)]
    for differs, count in result.done_before.items():
        lines.append(f"{counted(count, 'file')} {_done(differs)}")
    for why, names in (("not video", files.skipped), ("hidden, though they hold video", files.hidden)):
        if names:
            more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
            lines.append(f"Skipped, as {why}: {', '.join(names[:_NAMED])}{more}")
    for receiver, (waiting, rejected) in result.undelivered.items():
        if waiting or rejected:
            lines.append(
                f"{receiver}: {counted(waiting, 'event')} left for the next run, {rejected} rejected and set aside"
            )
    if result.expired.shots:
        undelivered = f", {result.expired.undelivered:,} of them undelivered" * bool(result.expired.undelivered)
        lines.append(f"Retention deleted {counted(result.expired.shots, 'old shot')}{undelivered}")
    if result.done_before or any(map(_has_run, outcomes)):
        fresh = [outcome for outcome in outcomes if not outcome.repeats]
        all_new = not (result.done_before or any(outcome.repeats or outcome.continues for outcome in outcomes))
        visits = counted(sum(outcome.visits for outcome in fresh), "visit" if all_new else "new visit")
        people = {person for outcome in fresh if not outcome.continues for person in outcome.people}
        lines.append(f"Found {visits}{_by(people)}. The shots are in {folder}")
    return lines


def problems(files: Files, result: RunResult) -> list[str]:
    found = [problem for outcome in result.outcomes() for problem in outcome.report.problems]
    unfinished = [each.name for outcome in result.files for each in outcome.with_others() if not each.finished]
    if unfinished:
        others = f" and {len(unfinished) - 1} more" if len(unfinished) > 1 else ""
        found.append(f"stopped before the end of {unfinished[0]}{others}; run the same command to go on")
    return files.problems + found


def _by(people: set[str]) -> str:
    return f" by {counted(len(people), 'person', 'people')}" if people else ""


def _done(differs: str | None, name: str = "") -> str:
    return f"already done{name}" + f" with other {differs}" * bool(differs) + " (--replace does it again)"


def _has_run(outcome: Outcome) -> bool:
    return bool(outcome.report.frames or outcome.visits or outcome.status or outcome.repeats)


def _of_source(outcome: Outcome) -> list[str]:
    report, status, people = outcome.report, outcome.status, _by(outcome.people)
    if not _has_run(outcome):
        return []
    if outcome.repeats:
        other_name = f" as {outcome.repeats}" * (outcome.repeats != outcome.name)
        line = f"{counted(outcome.in_all, 'visit')}{people}, {_done(outcome.differs, other_name)}"
    elif outcome.continues:
        line = f"{counted(outcome.visits, 'new visit')} in {report.seconds:,.0f} s of new video"
        line += f", {outcome.in_all:,}{people} in all" + f" (earlier with other {outcome.differs})" * bool(
            outcome.differs
        )
    else:
        line = counted(outcome.visits, "visit") + people + f" in {report.seconds:,.0f} s of video" * bool(report.frames)
    line = f"{outcome.name}: {line}" + ", only partly read" * bool(report.problems and not (status or outcome.repeats))
    lines = [line] + [f"  {counted(n, 'face')} {_CAUSES[cause]}" for cause, n in report.passed_over.items() if n]
    lines += [f"  {note}" for note in report.notes]
    if status and not status.frames:
        lines.append(f"  no video came: {(status.error or 'stopped while connecting').split('. The next')[0]}")
    elif status:
        lines.append(
            f"  {counted(status.frames, 'frame')}, {status.skipped:,} skipped under load, {status.damaged:,} damaged; "
            + counted(status.reconnections, "reconnection")
        )
        if status.substream_up is not None:
            lines.append(f"  {status.idle / status.frames:.0%} of them needed no decoding, thanks to the sub-stream")
    return lines
