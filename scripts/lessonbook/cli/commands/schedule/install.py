"""Put the recurring jobs into a scheduler, or update them there.

Other entries are kept, each workspace has its own jobs, and choices from an earlier install stay
until you change them. The default backend is OpenClaw's or Hermes's where one of them is used;
otherwise launchd on macOS, systemd where it runs for you, and else cron.

Example: learnings schedule install --backend cron --at digest=22:30 --dry-run
"""

from argparse import ArgumentParser

from lessonbook.cli.context import Context
from lessonbook.cli.shared import schedule_output
from lessonbook.upkeep.schedule import backends, install, jobs


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--backend", choices=backends.NAMES, default="", help="default: the native one")
    parser.add_argument("--dry-run", action="store_true", help="print every file and command; change nothing")
    parser.add_argument("--tz", metavar="ZONE", help="such as Europe/Berlin (default: $TZ, or the system's)")
    parser.add_argument(
        "--at",
        action="append",
        default=[],
        metavar="JOB=TIME",
        help="digest=23:30, heavy=09:00,21:00 or light='0 */4 * * *'; may be repeated",
    )
    parser.add_argument(
        "--with",
        dest="add",
        action="append",
        default=[],
        metavar="JOB",
        help=f"add a job, with any flags for it; optional: {', '.join(j.name for j in jobs.OPTIONAL)}",
    )
    parser.add_argument("--without", action="append", default=[], metavar="JOB", help="leave a job out")
    parser.add_argument("--channel", help="where a host delivers results, such as telegram; '' for nowhere")
    parser.add_argument("--to", metavar="RECIPIENT", help="the chat or person on that channel")


def run(context: Context) -> int:
    args = context.args
    options = install.Options(args.backend, args.tz, args.at, args.add, args.without, args.channel, args.to)
    rollout = install.prepare(context.workspace, options)
    if args.dry_run:
        context.emit(*schedule_output.rehearsed(rollout))
        return 0
    context.store(write=True)
    install.apply(rollout)
    context.changed(dashboard=True)
    context.emit(schedule_output.as_json(rollout, applied=True), schedule_output.installed(rollout))
    return 0
