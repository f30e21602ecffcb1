"""A running service never answers with other code than its version names."""

import time

from workers import version
from workers.runners.local import LocalRunner
from workers.settings import Settings


def test_no_worker_is_started_once_the_source_has_changed(tmp_path, monkeypatch, caplog):
    version.engine_version()
    assert not version.source_has_changed()
    monkeypatch.setattr(version, "_ROOT", tmp_path)
    with LocalRunner(Settings(data_dir=tmp_path), version.engine_version(), {"bulk": 1}, print) as runner:
        deadline = time.monotonic() + 30
        while "restart the service" not in caplog.text and time.monotonic() < deadline:
            time.sleep(0.01)
        assert "restart the service" in caplog.text
        assert not runner.ready.is_set()
