from pathlib import Path

import pytest

from spamloop import Config
from spamloop.clock import iso, next_cron_time
from spamloop.errors import ConfigError

ROOT = Path(__file__).parent.parent


def test_the_shipped_file_shows_the_defaults():
    assert Config.load(ROOT / "config.toml") == Config()


def test_without_a_file_the_defaults_apply(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert Config.load().costs.blocked_ham == 20
    (tmp_path / "config.toml").write_text("\ufeff[review]\nbudget = 0.5", encoding="utf-8")
    assert Config.load().review.budget == 0.5


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ("[review]\nbudgt = 0.1", "unknown key review.budgt (did you mean budget?)"),
        ("budget = 0.1", "budget belongs in another table"),
        ("[review]\nbudget = 5", "review.budget"),
        ("[review]\nbudget = true", "review.budget"),
        ("[costs]\nblocked_ham = 0", "costs.blocked_ham"),
        ("[costs]\nreview = nan", "costs.review"),
        ("[routing]\nband = [0.9, 0.3]", "band must be"),
        ("[routing]\nband = [0.3, 0.9]\nmax_blocked_ham = 0.01", "keep one"),
        ('[model]\nkind = "magic"', "model.kind"),
        ('[schedule]\ncron = "nightly"', "cron 'nightly'"),
        ("[review", "not valid TOML"),
    ],
)
def test_a_bad_setting_is_refused_by_name(tmp_path, content, named):
    (tmp_path / "bad.toml").write_text(content)
    with pytest.raises(ConfigError) as refusal:
        Config.load(tmp_path / "bad.toml")
    assert named in str(refusal.value)


def test_a_named_file_must_exist(tmp_path):
    with pytest.raises(ConfigError, match="Cannot read"):
        Config.load(tmp_path / "absent.toml")


def test_every_key_is_documented():
    manual = (ROOT / "docs" / "configuration.md").read_text(encoding="utf-8")
    for name, value in Config().model_dump().items():
        for key in [f"{name}.{key}" for key in value] if isinstance(value, dict) else [name]:
            assert f"`{key}`" in manual


# 1 January 1970 was a Thursday.
@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("*/15 * * * *", "1970-01-01T00:15:00Z"),
        ("0 3 * * 1", "1970-01-05T03:00:00Z"),
        ("0 3 * * 7", "1970-01-04T03:00:00Z"),
        ("0 0 * * sat-sun", "1970-01-03T00:00:00Z"),
        ("0 0 20 * fri", "1970-01-02T00:00:00Z"),
        ("0 */24 * * *", "1970-01-02T00:00:00Z"),
        ("*/60 * * * *", "1970-01-01T01:00:00Z"),
        ("0 0 1 JAN-dec/3 *", "1970-04-01T00:00:00Z"),
        ("0 0 1 mar-6 *", "1970-03-01T00:00:00Z"),
        ("0 0 */31 * *", "1970-02-01T00:00:00Z"),
        ("0 0 * * mon-fri/3", "1970-01-05T00:00:00Z"),
        ("50/5 * * * *", "1970-01-01T00:50:00Z"),
        ("0 0 last * *", "1970-01-31T00:00:00Z"),
    ],
)
def test_cron_reads_as_in_crontab(expression, expected):
    assert iso(next_cron_time(expression, 0.0)) == expected
