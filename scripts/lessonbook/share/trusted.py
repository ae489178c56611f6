"""Import the folders that the user's own configuration trusts, for the scheduled audit."""

from __future__ import annotations

import os

from lessonbook import config
from lessonbook.capture.importing.importer import Remark
from lessonbook.errors import LessonbookError
from lessonbook.share import folder, identity
from lessonbook.share.importing import Imported, import_folder
from lessonbook.store.connection import Store
from lessonbook.upkeep.initialise import change_config


def folders(store: Store) -> list[str]:
    """The trusted folders. A relative path, which any cloned repository could satisfy, is refused."""
    listed = identity.settings(store).get("trusted", [])
    if isinstance(listed, list) and all(isinstance(path, str) for path in listed):
        paths = [os.path.expanduser(path) for path in listed]
        if all(map(os.path.isabs, paths)):
            return paths
    raise LessonbookError(f'"share.trusted" in {config.path()} must be a list of absolute paths')


def import_trusted(store: Store) -> list[Imported]:
    """One report for each trusted folder. A folder that cannot be read is `skipped` in its report."""
    reports = []
    for path in folders(store):
        try:
            found = folder.read(path)
        except LessonbookError as error:
            reports.append(Imported(path, skipped=[Remark(path, 0, str(error))]))
        else:
            reports.append(import_folder(store, found))
    return reports


def trust(store: Store, path: str) -> None:
    """Add a folder to those that this project imports on schedule."""
    if not store.workspace.is_set_up():
        raise LessonbookError("--trust needs a workspace that is set up; run `learnings init` first")
    listed = list(dict.fromkeys([*folders(store), os.path.realpath(path)]))
    own = {**identity.settings(store), "trusted": listed}
    change_config(lambda settings: settings["workspaces"][store.workspace.project].update(share=own))
