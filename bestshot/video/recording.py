"""A finite source, as the user's paths give it: a video file, one camera's segments, or a folder of images."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Recording:
    name: str
    files: tuple[Path, ...]
    stills: bool = False
    """Whether the files are single frames."""
    joined: bool = False
    """Whether they are, or may become, several."""
    location: str = ""
    """What says in a later run that new files belong with these: their folder, or their name in the settings."""
    camera: str = ""
    """What tells it from the others in that folder."""
    stream: int = 0
    """Which of each file's video streams, from the largest."""
    other_name: str | None = None
    """For when another source has `name`. If it is `name`, the user chose that, and the two may share it."""

    def size(self) -> int:
        """In bytes, from a few of its files; 0 if it cannot be told."""
        some = self.files[:: len(self.files) // 20 + 1]
        try:
            return sum(path.stat().st_size for path in some) * len(self.files) // len(some)
        except OSError:
            return 0
