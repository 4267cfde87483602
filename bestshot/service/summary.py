"""What a run says at its end. A miss must never look as if nobody came."""

from pathlib import Path

from bestshot.core.text import counted
from bestshot.service.recorder import Outcome
from bestshot.service.run import RunResult
from bestshot.service.sources import Sources

_CAUSES = {
    "too_small": "seen but too small (lower --min-face to include them)",
    "outside_zones": "seen only outside the zones",
    "damaged_frames": "seen only in damaged frames",
    "low_quality": "below --min-quality",
    "glimpsed": "too faint and brief to be sure of",
    "picture": "taken for a picture on the wall that already has a shot",
}
_NAMED = 20


def summary(sources: Sources, result: RunResult, folder: Path) -> list[str]:
    lines = [line for outcome in result.outcomes for line in _of_source(outcome)]
    if sources.skipped:
        more = f" and {len(sources.skipped) - _NAMED} more" if len(sources.skipped) > _NAMED else ""
        lines.append(f"Skipped, as not video: {', '.join(sources.skipped[:_NAMED])}{more}")
    for receiver, (waiting, rejected) in result.undelivered.items():
        if waiting or rejected:
            lines.append(
                f"{receiver}: {counted(waiting, 'event')} left for the next run, {rejected} rejected and set aside"
            )
    if result.deleted:
        lines.append(f"Retention deleted {counted(result.deleted, 'old shot')}")
    if any(outcome.report.frames or outcome.visits or outcome.status for outcome in result.outcomes):
        fresh = [outcome for outcome in result.outcomes if not outcome.repeats]
        visits = counted(sum(outcome.visits for outcome in fresh), "visit" if fresh == result.outcomes else "new visit")
        lines.append(
            f"Found {visits}{_by({p for outcome in fresh for p in outcome.people})}. The shots are in {folder}"
        )
    return lines


def problems(sources: Sources, result: RunResult) -> list[str]:
    found = [problem for outcome in result.outcomes for problem in outcome.report.problems]
    unfinished = [outcome.name for outcome in result.outcomes[: len(sources.recordings)] if not outcome.finished]
    if unfinished:
        others = f" and {len(unfinished) - 1} more" if len(unfinished) > 1 else ""
        found.append(f"stopped before the end of {unfinished[0]}{others}; run the same command to go on")
    return sources.problems + found


def _by(people: set[str]) -> str:
    return f" by {counted(len(people), 'person', 'people')}" if people else ""


def _of_source(outcome: Outcome) -> list[str]:
    report, status = outcome.report, outcome.status
    if not (report.frames or outcome.visits or status):
        return []
    line = f"{outcome.name}: {counted(outcome.visits, 'visit')}{_by(outcome.people)}"
    if outcome.repeats:
        line += ", already done" + (f" as {outcome.repeats}" if outcome.repeats != outcome.name else "")
        line += f" with other {outcome.differs}" * bool(outcome.differs) + " (--replace does it again)"
    elif report.frames:
        line += f" in {report.seconds:,.0f} s of video" + ", only partly read" * bool(report.problems and not status)
    lines = [line] + [f"  {counted(n, 'face')} {_CAUSES[cause]}" for cause, n in report.passed_over.items() if n]
    lines += [f"  {note}" for note in report.notes]
    if status and not status.frames:
        lines.append(f"  no video came: {(status.error or 'stopped while connecting').split(';')[0]}")
    elif status:
        lines.append(
            f"  {counted(status.frames, 'frame')}, {status.skipped:,} skipped under load, {status.damaged:,} damaged; "
            + counted(status.reconnections, "reconnection")
        )
    return lines
