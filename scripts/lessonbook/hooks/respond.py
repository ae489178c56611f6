"""From a host's payload to its reply. Whatever goes wrong is logged, and the reply is then an empty one."""

from __future__ import annotations

import os

from lessonbook.errors import LessonbookError
from lessonbook.hooks import health, stdin
from lessonbook.hosts import registry
from lessonbook.hosts.payload import ASK, BEFORE_TOOL, IDLE, NOTE, REFUSE, Answer
from lessonbook.hosts.rows import ShapeError, mapping, string
from lessonbook.workspace import locate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from lessonbook.guard.call import Decision
    from lessonbook.hosts.payload import Payload
    from lessonbook.hosts.rows import Row
    from lessonbook.workspace import Workspace

_HUGE = 2**24


class Call:
    """One call of a hook. `root` and `learning_root` are the flags of the same names."""

    def __init__(self, host: str, root: str | None = None, learning_root: str | None = None) -> None:
        self.host, self.root, self.learning_root = host, root, learning_root
        self.event = ""
        self.folders: Sequence[str] = ()

    def respond(self, raw: bytes | None = None) -> Row:
        """Act on the payload, which is on standard input unless given, and return the host's reply."""
        try:
            return self._respond(stdin.read() if raw is None else raw)
        except Exception as error:
            from lessonbook.hooks.visit import describe

            self.fault(str(error) if isinstance(error, ShapeError) else describe(error))
            return {}

    def fault(self, message: str) -> None:
        try:
            workspace = self._workspace()
        except (LessonbookError, OSError, ValueError):
            workspace = None
        # What happens in a project that was not set up is none of our business.
        if workspace or not any(self.folders) or not _is_config_readable():
            health.record_fault(workspace, self.host, self.event, message)

    def _respond(self, raw: bytes) -> Row:
        data = stdin.parse(raw)
        self.folders = [string(data.get("cwd"))]
        adapter = registry.part(self.host, "hooks")
        if "lessonbook_probe" in data:
            from lessonbook.hooks import probe

            return probe.reply(self._workspace())
        if "lessonbook_tool" in data:
            from lessonbook.skills import agent_tool

            return agent_tool.reply(self._workspace(), mapping(data.get("arguments")))
        payload: Payload = adapter.parse(data)
        self.event, self.folders = payload.event, payload.folders
        if len(raw) > _HUGE:
            self.fault(
                f"the payload has {len(raw) // 2**20} MB; only the start and end of its text were used"
            )
        answer = self._answer(payload)
        heard = answer.text and (payload.speaks or answer.action != NOTE)
        reply: Row = adapter.reply(payload, answer) if heard else {}
        return reply

    def _answer(self, payload: Payload) -> Answer:
        if payload.moment == IDLE:
            return Answer("")
        try:
            workspace = self._workspace()
        except LessonbookError as error:
            if payload.moment != BEFORE_TOOL:
                raise
            from lessonbook.guard import gate

            self.fault(str(error))
            return _from_decision(gate.without_config(error, payload.cwd))
        if workspace is None:
            return Answer("")
        try:
            health.record_fired(workspace, self.host, payload.event)
        except OSError:
            pass  # The probe reports a state folder that cannot be written, and lessons still need showing.
        return (self._gate if payload.moment == BEFORE_TOOL else self._visit)(workspace, payload)

    def _gate(self, workspace: Workspace, payload: Payload) -> Answer:
        from lessonbook.guard import gate

        decision = gate.decide(
            workspace, None, payload.session, payload.tool, payload.arguments, payload.command, payload.paths,
            payload.unattended, payload.kind, payload.cwd,
        )  # fmt: skip
        for fault in decision.faults:
            health.record_fault(workspace, self.host, self.event, fault)
        if decision.guards and decision.decision != "allow":
            self._count_reasons(workspace, payload, decision)
        return _from_decision(decision)

    def _count_reasons(self, workspace: Workspace, payload: Payload, decision: Decision) -> None:
        from lessonbook.hooks.moments import refused
        from lessonbook.hooks.visit import Visit

        visit = Visit(workspace, self.host, payload)
        # The refusal stands whatever happens to its record.
        visit.attempt(lambda: refused(visit, decision.guards, decision.reason))
        visit.attempt(visit.close)

    def _visit(self, workspace: Workspace, payload: Payload) -> Answer:
        from lessonbook.hooks.moments import HANDLERS
        from lessonbook.hooks.visit import Visit

        visit = Visit(workspace, self.host, payload)
        try:
            return HANDLERS[payload.moment](visit)
        finally:
            visit.attempt(visit.close)

    def _workspace(self) -> Workspace | None:
        """The first workspace that was set up around the payload's folders, or else around our own."""
        for folder in [folder for folder in self.folders if folder] or [os.curdir]:
            workspace = locate(self.root, self.learning_root, folder)
            if workspace.is_set_up():
                return workspace
        return None


def _from_decision(decision: Decision) -> Answer:
    return Answer(decision.reason, {"allow": NOTE, "ask": ASK}.get(decision.decision, REFUSE))


def _is_config_readable() -> bool:
    from lessonbook import config

    try:
        config.workspaces(config.load())
    except LessonbookError:
        return False
    return True
