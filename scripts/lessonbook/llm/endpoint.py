"""Which model fills each role. Only the environment and the user's own configuration can say."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any
from urllib.parse import urlsplit

from lessonbook import config
from lessonbook.errors import LessonbookError
from lessonbook.llm import LONGEST_TIMEOUT
from lessonbook.text.redact import redact

EMBEDDING, RERANKER, CHAT = ROLES = ("embedding", "reranker", "chat")
SECTION = "models"

_COMMON = ("url", "model", "api_key_env", "timeout")
SETTINGS = {
    EMBEDDING: (*_COMMON, "batch_size", "query_prefix", "document_prefix"),
    RERANKER: _COMMON,
    CHAT: (*_COMMON, "command"),
}
_ROUTES = {EMBEDDING: "embeddings", RERANKER: "rerank", CHAT: "chat/completions"}
_TIMEOUTS = {EMBEDDING: 20.0, RERANKER: 20.0, CHAT: 180.0}
# OpenAI takes 2,048 inputs in a request. The default is the smallest limit of the common servers.
_LARGEST_BATCH = 2_048


class ModelError(LessonbookError):
    """A model is not set, cannot be reached or gave no usable answer. Callers go on without it."""


@dataclass(frozen=True)
class Endpoint:
    """An address, or for chat a shell command. `api_key_env` names the variable that holds the key."""

    role: str
    timeout: float
    url: str = ""
    command: str = ""
    model: str = ""
    api_key_env: str = ""
    batch_size: int = 32
    query_prefix: str = ""
    document_prefix: str = ""

    @property
    def address(self) -> str:
        """Where requests go. `url` may be a bare host, an API's base or the whole address."""
        parts, route = urlsplit(self.url), _ROUTES[self.role]
        path = parts.path.rstrip("/") or "/v1"
        is_whole = path.endswith((f"/{route}", "/reranking") if self.role == RERANKER else f"/{route}")
        return parts._replace(path=path if is_whole else f"{path}/{route}", fragment="").geturl()

    @property
    def place(self) -> str:
        """The address or the command as it may be printed. A query string could hold a key."""
        return redact(self.command or self.address.partition("?")[0])

    def key(self) -> str:
        if not self.api_key_env:
            return ""
        key = os.environ.get(self.api_key_env, "").strip()
        if not key:
            raise self.error(f"needs a key, and ${self.api_key_env} is not set")
        if not (key.isascii() and key.isprintable()):
            raise self.error(f"needs a key, and ${self.api_key_env} holds characters that no key has")
        return key

    def error(self, problem: str) -> ModelError:
        return ModelError(f"the {self.role} model ({self.place}) {problem}")

    def as_dict(self) -> dict[str, object]:
        values = {**asdict(self), "command" if self.command else "url": self.place}
        return {"role": self.role, **{name: values[name] for name in SETTINGS[self.role] if values[name]}}


def find(project: str, role: str) -> Endpoint | None:
    """The role's model: from the environment, else the project's settings, else the user's. None is off."""
    prefix = f"LESSONBOOK_{role.upper()}_"
    given = {name: text for name in SETTINGS[role] if (text := os.environ.get(prefix + name.upper()))}
    if os.environ.get(f"{prefix}API_KEY"):
        given["api_key_env"] = f"{prefix}API_KEY"
    # Another address inherits nothing, least of all the key that was meant for the configured one.
    if given.keys() & {"url", "command"}:
        return parse(role, given, f"${prefix}*")
    stored = _stored(project, role)
    return parse(role, {**stored, **given}, config.path()) if stored else None


def require(project: str, role: str, timeout: float | None = None) -> Endpoint:
    """The role's model, with `timeout` in place of its own if that is given."""
    endpoint = find(project, role)
    if endpoint is None:
        raise ModelError(f"no {role} model is set; `learnings model set {role} --help` shows how")
    return replace(endpoint, timeout=timeout) if timeout else endpoint


def _stored(project: str, role: str) -> dict[str, Any]:
    settings = config.load()
    for holder in (config.workspaces(settings).get(project, {}), settings):
        section = holder.get(SECTION) or {}
        if not isinstance(section, dict) or not isinstance(section.get(role) or {}, dict):
            raise ModelError(f'"{SECTION}" in {config.path()} must map each role to an object')
        if role in section:
            return dict(section[role] or {})
    return {}


def parse(role: str, values: Mapping[str, Any], origin: str) -> Endpoint:
    """Check a role's settings. No value is quoted in a refusal: it could be a key in the wrong place."""
    try:
        checked = {name: _checked(role, name, value) for name, value in values.items()}
        if bool(checked.get("url")) == bool(checked.get("command")):
            raise ValueError("it takes either a url or a command" if role == CHAT else "it needs a url")
    except ValueError as error:
        raise ModelError(f"the {role} model in {origin} is not usable: {error}") from None
    return Endpoint(role, **{"timeout": _TIMEOUTS[role], **checked})


def _checked(role: str, name: str, value: object) -> Any:
    if name == "api_key":
        raise ValueError("put the key in an environment variable, and name that in api_key_env")
    if name not in SETTINGS[role]:
        raise ValueError(f"its settings are {', '.join(SETTINGS[role])}, and not {redact(name)}")
    if name in ("timeout", "batch_size"):
        is_time, text = name == "timeout", str(value)
        most, shape = (LONGEST_TIMEOUT, r"[0-9]+(\.[0-9]+)?") if is_time else (_LARGEST_BATCH, "[0-9]+")
        if not (re.fullmatch(shape, text) and 0 < float(text) <= most):
            raise ValueError(f"{name} must be a number above 0 and at most {most:,}")
        return float(text) if is_time else int(text)
    if not isinstance(value, str):
        raise ValueError(f"{name} must be text")
    if name == "api_key_env" and not re.fullmatch("[A-Z_][A-Z0-9_]*|", value):
        raise ValueError("api_key_env must be a variable's name in capitals, such as OPENAI_API_KEY")
    if name == "url" and value and not _is_address(value):
        raise ValueError("url must look like http://127.0.0.1:8080/v1, with no user name or password")
    return value


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        is_plain = bool(re.fullmatch("[!-~]+", url)) and "@" not in parts.netloc
        return is_plain and parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def change(project: str, role: str, values: dict[str, Any] | None) -> None:
    """Replace the role's settings for one project, or with no `project` for all. None switches it off."""

    def edit(section: dict[str, Any]) -> None:
        section[role] = values
        if values is None and not project:  # in a project, null stays to overrule the model for all
            del section[role]

    config.change_section(project, SECTION, edit)
