"""results.tsv, with a row for each baseline, round and stop, what it says to do next, and the result card."""

from __future__ import annotations

import math
import os
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields
from html import escape

from lessonbook import atomic
from lessonbook.files.reading import read_text
from lessonbook.skills.optimizer import rubric
from lessonbook.skills.optimizer.rubric import Rating
from lessonbook.text.decode import clean
from lessonbook.text.redact import redact

BASELINE, KEEP, REVERT, ERROR, MANUAL_REVIEW = "baseline", "keep", "revert", "error", "manual_review_needed"
MEASURED, UNMEASURED = "full_test", "dry_run"
NONE = "-"
ALL_ROUNDS = "all"  # the dimension of a revert by which the user rejected the whole run

_STATUSES = (BASELINE, KEEP, REVERT, ERROR, MANUAL_REVIEW, "skip")
# The layout has no column for these, so they close the note.
_DETAIL = re.compile(r" \[sha256=\w+ scores=((?:(?:\d+\.\d|-)/){7}(?:\d+\.\d|-)) spread=(\d+\.\d)\]$")

CONTINUE, LOCAL_OPTIMUM, REWRITE_BY_HAND, UNRELIABLE = CLASSES = (
    "continue", "local_optimum", "rewrite_by_hand", "score_unreliable",
)  # fmt: skip

_WIDE_SPREAD = 7.5  # a third of all that performance can move the total
_WRONG_STRUCTURE = 0.5


@dataclass
class Row:
    timestamp: str
    commit: str
    skill: str
    round: str
    old_score: str
    new_score: str
    status: str
    dimension: str
    note: str
    eval_mode: str
    rubric_mode: str = "full"

    @property
    def score(self) -> float | None:
        return number(self.new_score)

    @property
    def words(self) -> str:
        """The note without its closing detail."""
        return _DETAIL.sub("", self.note)

    @property
    def ratings(self) -> list[Rating]:
        """Each dimension's score; none in a row that another tool wrote."""
        found = _DETAIL.search(self.note)
        scores = found[1].split("/") if found else []
        return [Rating(name, number(score)) for name, score in zip(rubric.WEIGHTS, scores)]

    @property
    def spread(self) -> float:
        found = _DETAIL.search(self.note)
        return float(found[2]) if found else 0.0

    def line(self) -> str:
        return "\t".join(" ".join(clean(cell).split()) or NONE for cell in astuple(self))


COLUMNS = [column.name for column in fields(Row)]
_OLD_COLUMNS = [column for column in COLUMNS if column not in ("round", "rubric_mode")]


def is_round(row: Row) -> bool:
    return row.status in (KEEP, REVERT) and row.dimension != ALL_ROUNDS


def note(words: str, version: str, scored: Sequence[Rating], spread: float) -> str:
    scores = "/".join(NONE if each.score is None else f"{each.score:.1f}" for each in scored)
    return f"{redact(words)[:400]} [sha256={version[:12]} scores={scores} spread={spread:.1f}]"


def number(cell: str) -> float | None:
    try:
        value = float(cell.replace(",", "."))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def read(path: str) -> tuple[list[Row], list[tuple[int, str]]]:
    """Return the rows, and each line that is not one with its number."""
    rows, unread = [], []
    header = COLUMNS
    for at, line in enumerate(read_text(path).split("\n"), 1):
        cells = [_unquoted(cell.strip()) for cell in line.split("\t")]
        names = [cell.lower().replace(" ", "_") for cell in cells]
        if set(_OLD_COLUMNS) <= set(names):
            header = names
        elif row := _row(cells, header):
            rows.append(row)
        elif line.strip():
            unread.append((at, line))
    return rows, unread


def append(path: str, new: Sequence[Row]) -> None:
    """Add the rows unless they were the last to be added, which they are when a killed run resumes."""
    with atomic.locked(os.path.join(os.path.dirname(path), "results.lock")):
        rows, unread = read(path) if os.path.lexists(path) else ([], [])
        lines = [row.line() for row in new]
        if [row.line() for row in rows if row.skill == new[0].skill][-len(new) :] != lines:
            kept = [*(line for _, line in unread), *(row.line() for row in rows)]
            atomic.write_text(path, "\n".join(["\t".join(COLUMNS), *kept, *lines]) + "\n")


def _row(cells: list[str], header: list[str]) -> Row | None:
    # Each line is fitted by itself, since one tool may have appended to another's file.
    for layout in (header, COLUMNS, _OLD_COLUMNS):
        values = dict(zip(layout, cells))
        fits = len(cells) >= len(layout) and not any(cells[len(layout) :])
        if fits and values["status"].lower() in _STATUSES:
            row = Row(*(values.get(column) or NONE for column in COLUMNS))
            row.status = row.status.lower()
            return row if row.score is not None or row.status not in (BASELINE, KEEP) else None
    return None


def _unquoted(cell: str) -> str:
    """A cell as it was before a spreadsheet saved it."""
    return cell[1:-1].replace('""', '"') if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell


class History:
    """A skill's rows from its last baseline on. `gain` is None unless both totals are of one kind."""

    def __init__(self, rows: list[Row]) -> None:
        first, last = rows[0], rows[-1]
        self.rows, self.skill = rows, first.skill
        self.rounds = [row for row in rows if is_round(row)]
        is_rejected = any(row.dimension == ALL_ROUNDS for row in rows)
        self.kept = [] if is_rejected else [row for row in self.rounds if row.status == KEEP]
        self.best = self.kept[-1] if self.kept else first
        self.out_of = rubric.out_of(self.best.ratings) or 100
        self.is_stopped = last.status == MANUAL_REVIEW or last.dimension == ALL_ROUNDS
        self.is_comparable = all(row.eval_mode == first.eval_mode for row in self.kept)
        self.before = first.score if first.status == BASELINE else number(first.old_score)
        self.after = self.best.score if self.kept else self.before
        self.gain: float | None = None
        if self.is_comparable and self.before is not None and self.after is not None:
            self.gain = round(self.after - self.before, 1)

    def decide(self) -> tuple[str, str]:
        """Return one of `CLASSES`, and the reason."""
        if doubt := self._doubt():
            return UNRELIABLE, doubt
        last = [row.status for row in self.rounds[-2:]]
        is_spent = self.is_stopped and "low-leverage" in self.rows[-1].note
        if last[-1:] == [KEEP] and self.kept and not is_spent:
            return CONTINUE, "its last round gained"
        if not self.is_stopped and last != [REVERT, REVERT]:
            return CONTINUE, "one revert is not yet a plateau" if last else "it has had no round yet"
        if (self.after or 0) < _WRONG_STRUCTURE * self.out_of:
            return REWRITE_BY_HAND, "it scores under half, and small edits have stopped helping"
        if is_spent:
            return LOCAL_OPTIMUM, "only low-leverage dimensions remain"
        return LOCAL_OPTIMUM, "its last round gained nothing"

    def _doubt(self) -> str:
        if self.after is None:
            return "it was never scored"
        if not self.is_comparable:
            return "its totals mix real and dry runs"
        if self.best.rubric_mode == "fallback":
            return "it was scored without the rubric"
        if self.best.eval_mode != MEASURED and not self.best.ratings:
            return "its scores are judged, and its runs were imagined"
        if self.best.spread > _WIDE_SPREAD and (self.gain or 0) <= self.best.spread:
            return f"its baseline's runs spread over {self.best.spread} points; add prompts or checks"
        return ""

    def as_dict(self) -> dict[str, object]:
        decision, reason = self.decide()
        return {
            "skill": self.skill,
            "class": decision,
            "reason": reason,
            "before": self.before,
            "after": self.after,
            "gain": self.gain,
            "out_of": self.out_of,
            "rounds": len(self.rounds),
            "kept": len(self.kept),
            "eval_mode": self.best.eval_mode,
            "manual_review_needed": self.is_stopped,
        }


def histories(rows: Sequence[Row]) -> list[History]:
    latest: dict[str, list[Row]] = {}
    for row in rows:
        if row.status == BASELINE:
            latest[row.skill] = []
        latest.setdefault(row.skill, []).append(row)
    return [History(latest[skill]) for skill in sorted(latest)]


_WIDTH, _MARGIN = 720, 24
_BAR_LEFT, _BAR_WIDTH, _ROW = 220, 370, 30
_STYLE = """<style>
text{font:13px system-ui,sans-serif;fill:#57606a}.name{font-size:20px;font-weight:600}
.total{font-size:34px;font-weight:600}.name,.total,.value{fill:#1f2328}.was{fill:#57606a;font-weight:400}
.page{fill:#fff;stroke:#d8dee4}.track{fill:#eef1f4}.before{fill:#8c959f}.after{fill:#c2410c}
@media (prefers-color-scheme:dark){text,.was{fill:#9da7b3}.name,.total:not(.was),.value{fill:#e6edf3}
.page{fill:#0d1117;stroke:#30363d}.track{fill:#1c222b}.before{fill:#6e7681}.after{fill:#fb923c}}
</style>"""


def card(history: History) -> str:
    """A skill's scores before and after, as an SVG for light and dark pages."""
    parts, y = _head(history), 150
    pairs = list(zip(history.rows[0].ratings, history.best.ratings))
    if pairs:
        parts += _legend(y)
        y += 16
    for before, after in pairs:
        parts += _bars(before, after, y)
        y += _ROW
    y += 20 if pairs else 0
    for row in history.kept[-3:]:
        parts.append(
            _text(_MARGIN, y, _fit(f"{rubric.label(row.dimension).capitalize()} · {row.words}", 92), "value")
        )
        y += 20
    decision, reason = history.decide()
    parts.append(_text(_MARGIN, y, _fit(f"{rubric.label(decision).capitalize()}: {reason}.", 92)))
    height = y + _MARGIN
    title = escape(_fit(f"{history.skill}: {history.before} before, {history.after} after", 120))
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height}" width="{_WIDTH}"'
        f' height="{height}" role="img"><title>{title}</title>',
        _STYLE,
        f'<rect class="page" x=".5" y=".5" width="{_WIDTH - 1}" height="{height - 1}" rx="8"/>',
        *parts,
        "</svg>\n",
    ])  # fmt: skip


def _head(history: History) -> list[str]:
    if history.best.eval_mode == MEASURED:
        kind = "measured" + (f", baseline spread {history.best.spread}" if history.best.ratings else "")
    else:
        kind = "structure only" if history.best.ratings else "dry run"
    gain = "Totals not comparable" if history.gain is None else f"{history.gain:+.1f} points"
    before, after = ("-" if total is None else f"{total:.1f}" for total in (history.before, history.after))
    return [
        _text(_MARGIN, 42, _fit(history.skill, 42), "name"),
        _text(_WIDTH - _MARGIN, 42, _fit(history.rows[-1].timestamp[:10], 10), end=True),
        f'<text class="total" x="{_MARGIN}" y="90"><tspan class="was">{before} → </tspan>{after}'
        f'<tspan class="was" font-size="16"> of {history.out_of}</tspan></text>',
        _text(_MARGIN, 116, f"{gain} · {kind} · {len(history.kept)} of {len(history.rounds)} rounds kept"),
    ]


def _legend(y: int) -> list[str]:
    parts = [_text(_MARGIN, y, "Dimension (weight)"), _text(_WIDTH - _MARGIN, y, "of 10", end=True)]
    for x, name in ((_BAR_LEFT, "before"), (_BAR_LEFT + 84, "after")):
        parts += [f'<rect class="{name}" x="{x}" y="{y - 8}" width="14" height="7"/>', _text(x + 20, y, name)]
    return parts


def _bars(before: Rating, after: Rating, y: int) -> list[str]:
    parts = [_text(_MARGIN, y + 13, f"{rubric.label(after.name).capitalize()} ({after.weight})", "value")]
    if before.score is None or after.score is None:
        return [*parts, _text(_BAR_LEFT, y + 13, "unmeasured")]
    parts.append(f'<rect class="track" x="{_BAR_LEFT}" y="{y}" width="{_BAR_WIDTH}" height="16"/>')
    for top, name, score in ((y, "before", before.score), (y + 9, "after", after.score)):
        width = _BAR_WIDTH * min(score, 10) / 10
        parts.append(f'<rect class="{name}" x="{_BAR_LEFT}" y="{top}" width="{width:.1f}" height="7"/>')
    return [*parts, _text(_WIDTH - _MARGIN, y + 13, f"{before.score} → {after.score}", "value", end=True)]


def _text(x: int, y: int, text: str, style: str = "", end: bool = False) -> str:
    extra = (f' class="{style}"' if style else "") + (' text-anchor="end"' if end else "")
    return f'<text x="{x}" y="{y}"{extra}>{escape(text)}</text>'


def _fit(text: str, columns: int) -> str:
    """SVG does not wrap, so text is cut to its room. A wide character takes two columns."""
    text = "".join(filter(str.isprintable, clean(text)))
    for at, character in enumerate(text):
        columns -= 2 if unicodedata.east_asian_width(character) in "WF" else 1
        if columns < 0:
            return text[: at - 1] + "…"
    return text
