"""What the last scan found in each tool's description. The gate acts on these rows."""

from __future__ import annotations

import json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from lessonbook.store.connection import Store


class Scan:
    """One tool's result.

    digest    Identifies the description as last scanned; `baseline` the one approved, or else first seen.
    approved  Whether a person accepted the baseline, with its findings.
    findings  Objects with `rule_id`, `severity`, `field`, `message` and more.
    """

    __slots__ = ("approved", "baseline", "digest", "findings", "server", "tool")

    def __init__(
        self,
        server: str,
        tool: str,
        digest: str,
        baseline: str,
        approved: bool,
        findings: list[dict[str, str]],
    ) -> None:
        self.server, self.tool, self.digest, self.baseline = server, tool, digest, baseline
        self.approved, self.findings = approved, findings

    @property
    def open_findings(self) -> list[dict[str, str]]:
        """The findings that no person has accepted."""
        return [] if self.approved and self.digest == self.baseline else self.findings


def save(store: Store, scan: Scan) -> None:
    row = (scan.server, scan.tool, scan.digest, scan.baseline, scan.approved, json.dumps(scan.findings))
    store.execute(
        "INSERT OR REPLACE INTO tool_scans VALUES (?, ?, ?, ?, ?, ?, ?)", (store.workspace.key, *row)
    )


def everything(store: Store) -> list[Scan]:
    return _select(store, "1")


def with_findings(store: Store) -> list[Scan]:
    return _select(store, "findings <> '[]'")


def _select(store: Store, where: str) -> list[Scan]:
    sql = f"SELECT * FROM tool_scans WHERE workspace = ? AND {where} ORDER BY server, tool"
    return [
        Scan(row[1], row[2], row[3], row[4], bool(row[5]), json.loads(row[6]))
        for row in store.rows(sql, (store.workspace.key,))
    ]
