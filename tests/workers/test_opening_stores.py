import pytest

from workers.settings import BadSetting, Settings
from workers.stores import open_store


@pytest.mark.parametrize("rest", ["/more@127.0.0.1:6379/0", "@127.0.0.1?ssl_cacerts=a", "@127.0.0.1?ssl_cert_reqs=a"])
def test_a_redis_url_that_cannot_be_read_is_not_quoted(rest):
    with pytest.raises(BadSetting, match="percent-encode") as raised:
        open_store(Settings(redis_url=f"rediss://:hunter2{rest}"))
    assert "hunter2" not in str(raised.value)


def test_an_old_sqlite_is_named_at_the_start(tmp_path, monkeypatch):
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 34, 1))
    with pytest.raises(BadSetting, match=r"3\.35 or later"):
        open_store(Settings(data_dir=tmp_path))
