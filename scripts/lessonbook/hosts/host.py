"""The interface of an adapter. A new host is a class that implements `Host`, and a line in the registry."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:  # Most hook calls need none of these.
    from lessonbook.hosts.layout import Layout
    from lessonbook.hosts.payload import Answer, Moment, Payload
    from lessonbook.hosts.reader import Reader
    from lessonbook.hosts.rows import Row
    from lessonbook.hosts.scheduling import HostScheduler
    from lessonbook.hosts.scope import Scope
    from lessonbook.hosts.source import Source


class Host(Protocol):
    """An agent host. Every hook call imports its adapter, so `layout` and `scheduler` load on first use."""

    name: str
    title: str
    program: str  # its command
    # In the environment of the commands that its agent runs: those with the session's ID, and other marks.
    session_variables: tuple[str, ...] = ()
    marker_variables: tuple[str, ...] = ()
    folder_variables: tuple[str, ...] = ()  # those that move its files, which a scheduled job needs too
    events: Mapping[str, Moment]  # the hooks to register
    matchers: Mapping[str, str] = {}
    reader: type[Reader]
    database: str = ""  # the name of the file in which it keeps many sessions
    imitates: str = ""  # another host whose hooks it runs too

    @abstractmethod
    def sent(self, data: Row) -> bool:
        """Tell whether a hook's payload has this host's shape."""

    def imitator(self, data: Row) -> Host | None:
        """If some other host is running this one's hook, return an adapter that assumes nothing about it."""
        return None

    @abstractmethod
    def parse(self, data: Row) -> Payload:
        """Read a hook's payload, or raise ShapeError.

        Events come from handing `reader` the rows that the transcript will hold, so that a hook and an
        audit agree on what happened.
        """

    @abstractmethod
    def reply(self, payload: Payload, answer: Answer) -> Row:
        """Put an answer in the form that the host takes."""

    @abstractmethod
    def locations(self, environ: Mapping[str, str], scope: Scope) -> list[str]:
        """Return the folders and databases that may hold a workspace's sessions."""

    def describe(self, path: str, row: Row) -> tuple[str, str, object] | None:
        """Return the session, folder and time that a transcript's row gives, if this host wrote it."""
        return None

    def sessions(self, path: str) -> list[Source] | None:
        """Return the sessions in a database, if it is this host's."""
        return None

    @property
    @abstractmethod
    def layout(self) -> Layout:
        """Its instruction files, memory, skills and settings."""

    @property
    def scheduler(self) -> HostScheduler | None:
        """Its own scheduler, if it has one."""
        return None
