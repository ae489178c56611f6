import json
import uuid

import pytest


@pytest.fixture
def session(cli, root, tmp_path):
    """Write and audit a new session. A text is a turn after a reply, and a dict is the fields of a row."""

    def run(*steps, name=None, opening="Go on", audit=True, **fields):
        name, rows = name or str(uuid.uuid4()), []
        reply = {"type": "assistant", "message": {"content": "Done."}}
        later = [each for given in steps for each in ([reply, given] if isinstance(given, str) else [given])]
        for step in [opening, *later]:
            row = {"type": "user", "message": {"content": step}} if isinstance(step, str) else step
            rows.append({"uuid": str(uuid.uuid4()), "sessionId": name, "cwd": str(root), **fields, **row})
        path = tmp_path / f"{name}.jsonl"
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        assert not audit or cli("audit", "light", "--transcripts", str(path)).code == 0
        return str(path)

    return run
