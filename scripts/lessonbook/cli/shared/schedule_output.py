"""How a change to the schedule is shown, by `schedule`, `setup` and `uninstall`."""

from __future__ import annotations

from lessonbook.upkeep.schedule import jobs
from lessonbook.upkeep.schedule.install import Rollout
from lessonbook.upkeep.setup.plan import Plan, Step


def as_json(rollout: Rollout, applied: bool) -> dict[str, object]:
    times = rollout.schedule.times if rollout.schedule else {}
    return {
        "applied": applied,
        "backend": rollout.backend,
        "jobs": [{"job": name, "schedule": cron} for name, cron in times.items()],
        "notes": rollout.notes(),
    }


def rehearsed(rollout: Rollout) -> tuple[dict[str, object], str]:
    """The JSON and the text of a dry run."""
    preview = rollout.preview()
    steps = [rollout.steps(backend) for backend in rollout.tasks]
    files = {path: data and data.decode() for each in steps for path, data in each.files.items()}
    value = {**as_json(rollout, applied=False), "files": files, "plan": preview}
    heading = f"[schedule] Dry run for {rollout.backend}; nothing was changed."
    lines = [heading, *_table(rollout), "", preview or f"{rollout.backend} needs no change."]
    return value, "\n".join([*lines, *(["", *rollout.notes()] if rollout.schedule else [])])


def planned(rollouts: list[Rollout], plan: Plan, in_full: bool) -> list[Step]:
    """Their lines in the plan of `setup` or `uninstall`. `in_full` adds every file and command to it."""
    plan.remarks += filter(None, (rollout.preview() for rollout in rollouts if in_full))
    return [
        Step(
            "add" if each.schedule else "remove",
            each.backend,
            f"the scheduled jobs of {plan.name(each.project)}",
        )
        for each in rollouts
    ]


def installed(rollout: Rollout) -> str:
    return "\n".join([f"[schedule] Installed in {rollout.backend}:", *_table(rollout), *rollout.notes()])


def _table(rollout: Rollout) -> list[str]:
    times = rollout.schedule.times if rollout.schedule else {}
    return [f"  {name:14}  {cron:15}  {jobs.named(name).about}" for name, cron in times.items()]
