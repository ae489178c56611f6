import sqlite3

import pytest

from hook_calls import Session
from lessonbook.files import hook_log
from lessonbook.install.initialise import register
from lessonbook.lesson import Lesson
from lessonbook.lessons.log import log
from lessonbook.store.database import open_store


@pytest.fixture
def project(workspace):
    """A workspace that was set up."""
    open_store(workspace, write=True).close()
    register(workspace)
    return workspace


@pytest.fixture
def session(cli, project, root):
    return lambda host="claude-code", name="one", **extra: Session(cli, host, root, name, **extra)


@pytest.fixture
def learn(project):
    def add(summary, type="LRN", **fields):
        with open_store(project, write=True) as store:
            return log(store, Lesson(type, summary, **fields), separate=True).lesson.id

    return add


@pytest.fixture
def query(project):
    def rows(sql):
        connection = sqlite3.connect(project.database)
        try:
            return connection.execute(sql).fetchall()
        finally:
            connection.close()

    return rows


@pytest.fixture
def faults(project):
    return lambda: [fault.message for fault in hook_log.faults(project)]
