"""From a host's payload to its reply. Whatever goes wrong is logged, and the reply is then empty."""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Sequence
from contextlib import suppress

from lessonbook import config, projects, state
from lessonbook.errors import LessonbookError
from lessonbook.files import hook_log
from lessonbook.guard import shortcut
from lessonbook.hosts import registry
from lessonbook.hosts.payload import Action, Answer, Moment, Payload
from lessonbook.hosts.rows import Row, ShapeError, embedded, mapping, parse_prefix, string
from lessonbook.session import delivery, everywhere, handlers
from lessonbook.session.context import HookContext, describe
from lessonbook.store.database import open_store
from lessonbook.text.decode import decode
from lessonbook.workspace import Workspace, locate, nearest_with_store

SECONDS = 2.0
LIMIT = 2**26
_CHUNK = 2**16

KEY = "lessonbook_probe"
_WORKED = "ok"

_HUGE = 2**24


def answer(arguments: list[str]) -> int:
    """Answer one hook call. Its arguments are read without argparse, and unknown ones are ignored."""
    options: dict[str, str] = {}
    host = ""
    words = iter(arguments)
    for word in words:
        name, equals, value = word.partition("=")
        if name in ("--root", "--learning-root", "--format"):
            options[name] = value if equals else next(words, "")
        elif not word.startswith("-"):
            host = host or word
    HookCall(host, options.get("--root"), options.get("--learning-root"), "--plugin" in arguments).reply()
    return 0


def read_payload() -> bytes:
    """Return what arrives until the stream ends, an object is complete, or time or room runs out."""
    if sys.stdin is None:
        return b""
    try:
        descriptor = sys.stdin.fileno()
    except (OSError, ValueError):
        return sys.stdin.buffer.read(LIMIT + 1)
    data, deadline = bytearray(), time.monotonic() + SECONDS
    while len(data) <= LIMIT and _is_ready(descriptor, deadline - time.monotonic()):
        chunk = os.read(descriptor, _CHUNK)
        data += chunk
        if not chunk or (_may_be_last(descriptor, chunk) and _is_complete(bytes(data))):
            break
    return bytes(data)


def parse_payload(data: bytes) -> Row:
    """Return the JSON object in `data`, or raise ShapeError. The message never quotes it."""
    if len(data) > LIMIT:
        raise ShapeError(f"the payload is larger than {LIMIT // 2**20} MB")
    text = decode(data).lstrip()
    if not text:
        raise ShapeError(f"the payload is empty, or did not arrive within {SECONDS:g} s")
    try:
        value = parse_prefix(text)[0]
    except (ValueError, RecursionError):
        raise ShapeError(f"the payload of {len(data):,} bytes is not JSON") from None
    if not isinstance(value, dict):
        raise ShapeError("the payload is not a JSON object")
    return value


def _may_be_last(descriptor: int, chunk: bytes) -> bool:
    return chunk[-16:].rstrip().endswith(b"}") and (os.name == "nt" or not _is_ready(descriptor, 0.001))


def _is_complete(data: bytes) -> bool:
    try:
        parse_payload(data)
    except ShapeError:
        return False
    return True


def _is_ready(descriptor: int, seconds: float) -> bool:
    if os.name == "nt":
        return seconds > 0  # There `select` works on sockets only.
    from select import select

    return seconds > 0 and bool(select([descriptor], [], [], seconds)[0])


def probe_payload(event: str, cwd: str) -> dict[str, object]:
    return {KEY: True, "hook_event_name": event, "cwd": cwd}


def probe_problem(stdout: str) -> str:
    """What is wrong, going by a hook's output for the probe; empty if it worked."""
    verdict = mapping(embedded(stdout)).get(KEY)
    if verdict is None:
        return (
            f"the hook answered {json.dumps(stdout[:200])}" if stdout.strip() else "the hook gave no answer"
        )
    return "" if verdict == _WORKED else str(verdict)


def _probe_reply(workspace: Workspace | None) -> dict[str, object]:
    """Try what a real call needs: a workspace that was set up, a store to search and a place for state."""
    from lessonbook.recall import notes

    if workspace is None:
        return {KEY: "this folder is in no workspace that was set up; run `learnings setup` there"}
    if not workspace.has_store() and workspace.is_set_up():
        return {KEY: f"{workspace.database} is missing; run `learnings init`"}
    try:
        with open_store(workspace, wait=1.0) as store:
            notes.choose(store, "Is the build configured?")
    except Exception as error:
        return {KEY: describe(error)}
    folder = state.path(workspace)
    while not os.path.exists(folder):
        folder = os.path.dirname(folder)
    if not (os.path.isdir(folder) and os.access(folder, os.W_OK)):
        return {KEY: f"hooks cannot keep their state under {folder}; allow writing, or set XDG_STATE_HOME"}
    return {KEY: _WORKED}


class HookCall:
    """One call of a hook. `root` and `learning_root` are the flags of the same names."""

    def __init__(
        self, host: str, root: str | None = None, learning_root: str | None = None, is_plugin: bool = False
    ) -> None:
        self.host, self.root, self.learning_root, self.is_plugin = host, root, learning_root, is_plugin
        self.event = ""
        self.folders: Sequence[str] = ()
        self._located: list[Workspace] = []
        self._is_set_up = False

    def reply(self, raw: bytes | None = None) -> None:
        """Print the host's reply, whatever goes wrong."""
        if self.host not in registry.NAMES:
            print(f"Unknown host {self.host!a}. The hosts are: {', '.join(registry.NAMES)}.", file=sys.stderr)
        try:
            value = self.respond(raw)
        except Exception:
            value = {}  # Even logging the fault failed.
        with suppress(OSError):  # The host has stopped listening.
            print(json.dumps(value), flush=True)

    def respond(self, raw: bytes | None = None) -> Row:
        """Act on the payload, which is on standard input unless given, and return the host's reply."""
        try:
            return self._respond(read_payload() if raw is None else raw)
        except Exception as error:
            self.fault(str(error) if isinstance(error, ShapeError) else describe(error))
            return {}

    def fault(self, message: str) -> None:
        try:
            workspace = self._workspace()
        except (LessonbookError, OSError, ValueError):
            workspace = None
        # What happens in a project that was not set up is none of our business.
        if workspace or not any(self.folders) or not _is_config_readable():
            hook_log.record_fault(workspace, self.host, self.event, message)

    def _respond(self, raw: bytes) -> Row:
        data = parse_payload(raw)
        self.folders = [string(data.get("cwd"))]
        registry.get(self.host)  # An unknown name is a fault, whatever the payload.
        if KEY in data:
            return _probe_reply(self._workspace())
        if "lessonbook_tool" in data:
            from lessonbook.skills import usage

            return usage.tool_reply(self._workspace(), mapping(data.get("arguments")))
        if (adapter := registry.caller(self.host, data)) is None:
            return {}
        self.host = adapter.name
        payload: Payload = adapter.parse(data)
        self.event, self.folders = payload.event, payload.folders
        if len(raw) > _HUGE:
            self.fault(
                f"the payload has {len(raw) // 2**20} MB; only the start and end of its text were used"
            )
        answer = self._answer(payload, data)
        heard = answer.text and (payload.speaks or answer.action != Action.NOTE)
        return adapter.reply(payload, answer) if heard or (answer.for_user and payload.tells_user) else {}

    def _answer(self, payload: Payload, data: Row) -> Answer:
        if payload.moment == Moment.IDLE:
            return Answer("")
        try:
            workspace = self._workspace()
            may_split = payload.briefs and not (self._is_set_up or self.root)
            if workspace and may_split and everywhere.split_off(workspace, payload.session, self.folders):
                workspace = self._workspace()
        except LessonbookError as error:
            self.fault(str(error))
            if payload.moment != Moment.BEFORE_TOOL:
                nearest = nearest_with_store(payload.cwd or os.curdir)
                return self._tell(nearest, payload, f"Lessons and guards are off: {error}")
            from lessonbook.session import guarding

            return guarding.without_config(error, payload)
        if workspace is None:
            return self._answer_elsewhere(payload)
        # The probe reports a state folder that cannot be written, and lessons still need showing.
        with suppress(OSError):
            hook_log.record_fired(workspace, self.host, payload.event)
            if self.is_plugin and self.host in registry.NAMES:
                projects.note_plugin(self.host)
        if everywhere.is_twin(workspace, payload.session, data, self.is_plugin):
            return Answer("")
        context = HookContext(workspace, self.host, payload)
        if not self._is_set_up:
            context.attempt(lambda: everywhere.create_store(workspace))
        shortcut.refresh(None if self.root or self.learning_root else workspace)
        try:
            return delivery.with_lapse(context, handlers.handle(context), context.lapse)
        finally:
            context.close()

    def _answer_elsewhere(self, payload: Payload) -> Answer:
        """In a project that was not set up, only the policy for all projects holds."""
        workspace = self._located[0]
        if payload.moment == Moment.BEFORE_TOOL:
            from lessonbook.session import guarding

            return guarding.policy_alone(workspace, payload)
        return self._tell(workspace, payload, workspace.notice or self._located[-1].notice)

    def _tell(self, workspace: Workspace | None, payload: Payload, lapse: str) -> Answer:
        if not (workspace and lapse):
            return Answer("")
        return delivery.with_lapse(HookContext(workspace, self.host, payload), Answer(""), lapse)

    def _workspace(self) -> Workspace | None:
        """The workspace around the payload's folders, or else around our own, if hooks may work in it."""
        self._located = []
        for folder in [folder for folder in self.folders if folder] or [os.curdir]:
            self._located.append(locate(self.root, self.learning_root, folder))
            if self._located[-1].is_set_up():
                self._is_set_up = True
                return self._located[-1]
        works_everywhere = self.is_plugin or self.host in config.get("", "everywhere")
        return everywhere.workspace_of(self._located) if works_everywhere else None


def _is_config_readable() -> bool:
    try:
        config.workspaces(config.load())
    except LessonbookError:
        return False
    return True
