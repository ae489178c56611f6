"""The dashboard's figures on outcomes, and its chart of repeated mistakes by week."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from lessonbook import clock, config
from lessonbook.store import outcomes
from lessonbook.store.connection import Store
from lessonbook.text.excerpt import counted

CHARACTERS_PER_TOKEN = 4

FEW_COMMANDS = 20  # below this a week's rate is mostly chance
# A trend needs this many commands on each side and repeats in all, and is clear at so many standard errors.
_ENOUGH_COMMANDS, _ENOUGH_REPEATS, _CLEAR = 50, 5, 1.65

_WIDTH, _HEIGHT = 720, 258
_LEFT, _RIGHT, _TOP, _BOTTOM = 44, 700, 74, 224
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
# It paints its own background, since a page's theme need not be the one that the image is told of.
_STYLE = """<style>
text{font:12px system-ui,sans-serif;fill:#57606a}.title{font-size:15px;font-weight:600}
.title,.value{fill:#1f2328}.page{fill:#fff}.grid{stroke:#d8dee4}.bar{fill:#c2410c}.few{opacity:.4}
.mark{stroke:#2f81f7;stroke-width:1.5;stroke-dasharray:4 3}
@media (prefers-color-scheme:dark){text{fill:#9da7b3}.title,.value{fill:#e6edf3}.page{fill:#0d1117}
.grid{stroke:#30363d}.bar{fill:#fb923c}}
</style>"""


@dataclass
class Cost:
    """The reminders that were put before the agent. Rules in instruction files are not among them."""

    reminders: int
    sessions: int
    characters: int

    @property
    def tokens(self) -> int:
        """An estimate, since each model counts in its own way."""
        return -(-self.characters // CHARACTERS_PER_TOKEN)


@dataclass
class Week:
    """The shell commands of the week from Monday `start`, and the failures that came back in it."""

    start: str
    commands: int = 0
    repeats: int = 0

    @property
    def rate(self) -> float | None:
        """Repeats for each 100 commands; None for a week without any."""
        return 100 * self.repeats / self.commands if self.commands else None


def weeks(store: Store, limit: int = 26) -> list[Week]:
    """Up to `limit` consecutive weeks, oldest first, that end with the last in which a command ran."""
    days = _commands_by_day(store)
    if not days:
        return []
    last = _monday(max(days)[0])
    starts = [clock.add_days(last, -7 * back) for back in reversed(range(limit))]
    found = {start: Week(start) for start in starts if start >= _monday(min(days)[0])}
    for day, count in days:
        if week := found.get(_monday(day)):
            week.commands += count
    for each in outcomes.returns(store):
        if each.is_failure and (week := found.get(_monday(clock.day(each.at)))):
            week.repeats += 1
    return list(found.values())


def _commands_by_day(store: Store) -> list[tuple[str, int]]:
    return sorted((day, count) for day, count in outcomes.commands_by_day(store) if day <= clock.today())


def installed_on(store: Store) -> str:
    """The day on which the project was set up, or ""."""
    since = config.workspaces(config.load()).get(store.workspace.project, {}).get("since")
    return clock.day(since) if isinstance(since, (int, float)) else ""


def verdict(store: Store) -> str:
    """One sentence on whether repeats are falling: since the set-up, or else in the later half."""
    days = _commands_by_day(store)
    found = outcomes.returns(store)
    failures = sum(each.is_failure for each in found)
    so_far = f"{counted(failures, 'failure')} and {counted(len(found) - failures, 'remark')} came back"
    installed, total = installed_on(store), sum(count for _, count in days)
    middle = next((day for (day, _), run in zip(days, accumulate(n for _, n in days)) if 2 * run > total), "")
    for turn in (installed, middle):
        before = sum(count for day, count in days if day < turn)
        if min(before, total - before) >= _ENOUGH_COMMANDS and len(found) >= _ENOUGH_REPEATS:
            late = sum(clock.day(each.at) >= turn for each in found)
            # With no change, the later repeats would be a binomial share of all.
            share = 1 - before / total
            excess = (late - len(found) * share) / math.sqrt(len(found) * share * (1 - share))
            direction = "are falling" if excess < 0 else "are rising"
            trend = direction if abs(excess) > _CLEAR else "show no clear change"
            since = f"the set-up on {turn}" if turn == installed else turn
            return (
                f"**Repeats {trend}:** {100 * late / (total - before):.1f} for each 100 commands since"
                f" {since}, and {100 * (len(found) - late) / before:.1f} before; in all, {so_far}."
            )
    return f"**Too early to say whether repeats are falling:** {so_far} in {counted(total, 'command')}."


def _monday(day: str) -> str:
    return clock.add_days(day, -time.localtime(clock.start_of(day) + clock.DAY / 2).tm_wday)


def render_chart(weeks: Sequence[Week], installed: str = "") -> str:
    # A thin week may run off the top, so that it cannot flatten all the others.
    solid = [week for week in weeks if week.commands >= FEW_COMMANDS] or weeks
    step = _step(max((week.rate or 0 for week in solid), default=0))
    repeats, commands = sum(week.repeats for week in weeks), sum(week.commands for week in weeks)
    note = f"{repeats:,} in {commands:,} commands, by week."
    if any(0 < week.commands < FEW_COMMANDS and week.repeats for week in weeks):
        note += f" Pale: under {FEW_COMMANDS} commands."
    if any(not week.commands for week in weeks):
        note += " A dash: no commands."
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {_HEIGHT}" width="{_WIDTH}"'
        f' height="{_HEIGHT}" role="img"><title>Repeated mistakes for each 100 commands</title>',
        _STYLE,
        f'<rect class="page" width="{_WIDTH}" height="{_HEIGHT}" rx="6"/>',
        '<text class="title" x="16" y="22">Repeated mistakes for each 100 commands</text>',
        f'<text x="16" y="40">{note}</text>',
        *(_gridline(step * level, level / 4) for level in range(5)),
        *(_column(week, place, len(weeks), 4 * step) for place, week in enumerate(weeks)),
        _installation(weeks, installed),
    ]
    return "\n".join([*parts, "</svg>\n"])


def _installation(weeks: Sequence[Week], day: str) -> str:
    """A line at the day of the set-up; at the right edge if no command has run since."""
    if day < weeks[0].start:
        return ""
    passed = (clock.start_of(day) - clock.start_of(weeks[0].start)) / (7 * clock.DAY)
    x = _LEFT + (_RIGHT - _LEFT) / max(len(weeks), 6) * min(passed, len(weeks))
    anchor = "end" if x > _WIDTH - 100 else "middle"
    return (
        f'<path class="mark" d="M{x:.1f} {_TOP - 14}V{_BOTTOM}"/>'
        f'<text x="{x:.1f}" y="{_TOP - 18}" text-anchor="{anchor}">Installed {day}</text>'
    )


def _step(highest: float) -> float:
    """A round distance between grid lines, four of which hold the highest bar."""
    least = max(highest, 1) / 4
    scale = 10.0 ** math.floor(math.log10(least))
    return next(factor * scale for factor in (1, 2, 2.5, 5, 10) if factor * scale >= least)


def _gridline(value: float, share: float) -> str:
    y = _BOTTOM - share * (_BOTTOM - _TOP)
    return (
        f'<path class="grid" d="M{_LEFT} {y:.1f}H{_RIGHT}"/>'
        f'<text x="{_LEFT - 8}" y="{y + 4:.1f}" text-anchor="end">{value:g}</text>'
    )


def _column(week: Week, place: int, count: int, top: float) -> str:
    slot = (_RIGHT - _LEFT) / max(count, 6)
    x, width = _LEFT + slot * (place + 0.5), min(slot * 0.7, 56)
    rate = week.rate
    height = min((rate or 0) / top, 1) * (_BOTTOM - _TOP)
    label = "–" if rate is None else f"{rate:.0f}" if rate >= 10 or not rate else f"{rate:.1f}"
    label += "↑" if (rate or 0) > top else ""
    kind = "bar few" if week.commands < FEW_COMMANDS else "bar"
    column = (
        f'<rect class="{kind}" x="{x - width / 2:.1f}" y="{_BOTTOM - height:.1f}" width="{width:.1f}"'
        f' height="{height:.1f}"><title>{week.start}: {week.repeats} in {week.commands}</title></rect>'
        f'<text class="value" x="{x:.1f}" y="{_BOTTOM - height - 4:.1f}" text-anchor="middle">{label}</text>'
    )
    if (count - 1 - place) % math.ceil(count / 9):
        return column
    date = f"{int(week.start[8:])} {_MONTHS[int(week.start[5:7]) - 1]}"
    return f'{column}<text x="{x:.1f}" y="{_BOTTOM + 20}" text-anchor="middle">{date}</text>'
