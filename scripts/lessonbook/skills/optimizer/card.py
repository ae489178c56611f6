"""The result card: a skill's scores before and after, as an SVG for light and dark pages."""

from __future__ import annotations

import unicodedata
from html import escape

from lessonbook.skills.optimizer import marks, results
from lessonbook.skills.optimizer.marks import Mark
from lessonbook.skills.optimizer.results import Story
from lessonbook.text.decode import clean

_WIDTH, _MARGIN = 720, 24
_BAR_LEFT, _BAR_WIDTH, _ROW = 220, 370, 30
_STYLE = """<style>
text{font:13px system-ui,sans-serif;fill:#57606a}.name{font-size:20px;font-weight:600}
.total{font-size:34px;font-weight:600}.name,.total,.value{fill:#1f2328}.was{fill:#57606a;font-weight:400}
.page{fill:#fff;stroke:#d8dee4}.track{fill:#eef1f4}.before{fill:#8c959f}.after{fill:#c2410c}
@media (prefers-color-scheme:dark){text,.was{fill:#9da7b3}.name,.total:not(.was),.value{fill:#e6edf3}
.page{fill:#0d1117;stroke:#30363d}.track{fill:#1c222b}.before{fill:#6e7681}.after{fill:#fb923c}}
</style>"""


def render(story: Story) -> str:
    parts, y = _head(story), 150
    pairs = list(zip(story.rows[0].marks, story.best.marks))
    if pairs:
        parts += _legend(y)
        y += 16
    for before, after in pairs:
        parts += _bars(before, after, y)
        y += _ROW
    y += 20 if pairs else 0
    for row in story.kept[-3:]:
        parts.append(
            _text(_MARGIN, y, _fit(f"{marks.label(row.dimension).capitalize()} · {row.words}", 92), "value")
        )
        y += 20
    decision, reason = story.decide()
    parts.append(_text(_MARGIN, y, _fit(f"{marks.label(decision).capitalize()}: {reason}.", 92)))
    height = y + _MARGIN
    title = escape(_fit(f"{story.skill}: {story.before} before, {story.after} after", 120))
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height}" width="{_WIDTH}"'
        f' height="{height}" role="img"><title>{title}</title>',
        _STYLE,
        f'<rect class="page" x=".5" y=".5" width="{_WIDTH - 1}" height="{height - 1}" rx="8"/>',
        *parts,
        "</svg>\n",
    ])  # fmt: skip


def _head(story: Story) -> list[str]:
    if story.best.eval_mode == results.MEASURED:
        kind = "measured" + (f", baseline spread {story.best.spread}" if story.best.marks else "")
    else:
        kind = "structure only" if story.best.marks else "dry run"
    gain = "Totals not comparable" if story.gain is None else f"{story.gain:+.1f} points"
    before, after = ("-" if total is None else f"{total:.1f}" for total in (story.before, story.after))
    return [
        _text(_MARGIN, 42, _fit(story.skill, 42), "name"),
        _text(_WIDTH - _MARGIN, 42, _fit(story.rows[-1].timestamp[:10], 10), end=True),
        f'<text class="total" x="{_MARGIN}" y="90"><tspan class="was">{before} → </tspan>{after}'
        f'<tspan class="was" font-size="16"> of {story.out_of}</tspan></text>',
        _text(_MARGIN, 116, f"{gain} · {kind} · {len(story.kept)} of {len(story.rounds)} rounds kept"),
    ]


def _legend(y: int) -> list[str]:
    parts = [_text(_MARGIN, y, "Dimension (weight)"), _text(_WIDTH - _MARGIN, y, "of 10", end=True)]
    for x, name in ((_BAR_LEFT, "before"), (_BAR_LEFT + 84, "after")):
        parts += [f'<rect class="{name}" x="{x}" y="{y - 8}" width="14" height="7"/>', _text(x + 20, y, name)]
    return parts


def _bars(before: Mark, after: Mark, y: int) -> list[str]:
    parts = [_text(_MARGIN, y + 13, f"{marks.label(after.name).capitalize()} ({after.weight})", "value")]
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
