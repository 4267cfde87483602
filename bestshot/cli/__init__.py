"""The command line. Each command imports what it needs when it runs, so that `--help` is quick."""

import logging
import os
import sys
import warnings

import click

from bestshot.cli import aesthetics, check, evaluate, export, find, people, review, run, score, train
from bestshot.cli.common import say
from bestshot.core.errors import BestshotError


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="bestshot")
def bestshot() -> None:
    """One best face shot per person, from video files and cameras."""


for module in (run, check, people, find, score, evaluate, train, review, export, aesthetics):
    bestshot.add_command(module.command)


class _Log(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def main() -> None:
    logger = logging.getLogger("bestshot")
    logger.addHandler(_Log())
    logger.setLevel(logging.INFO)
    logger.propagate = False
    warnings.filterwarnings("ignore", module=r"PIL\.")  # of odd EXIF, and of sizes that are within our own limit
    if sys.argv[1:2] not in (["train"], ["aesthetics"]):
        # Idle pools spin, and our matrices and images are too small to gain from them.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    try:
        sys.exit(bestshot.main(prog_name="bestshot", standalone_mode=False))
    except BestshotError as error:
        say(f"error: {error}")
        sys.exit(error.exit_status)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.UsageError as error:
        say(f"error: {error.format_message()}" + (f" See {error.ctx.command_path} --help." if error.ctx else ""))
        sys.exit(2)
    except click.Abort:
        say("error: interrupted")
        sys.exit(1)
