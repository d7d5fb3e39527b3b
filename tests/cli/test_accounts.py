def test_a_streamed_log_is_said_to_be_dated_today_and_its_accounts_are_listed(command, tmp_path):
    rows = [f"See you at {n} o'clock,shop {n % 2},2020-03-0{n}T09:00:00Z" for n in range(1, 6)]
    (tmp_path / "log.csv").write_text("\n".join(["text,account,sent_at", *rows]))
    assert "spamloop backtest" in command("stream", "log.csv").err
    assert "spamloop backtest" not in command("stream", "-", stdin="See you soon\n").err
    assert command("status").out.startswith("Spam stopped")

    found = command("accounts", "--json").json()
    assert {one["account"]: one["messages"] for one in found} == {"shop 0": 2, "shop 1": 3}
    assert "1 more account" in command("accounts", "--limit", 1).err
    assert "See you at" in command("accounts", "shop 1").out
    assert "No account named 'shop'" in command("accounts", "shop").refusal()
