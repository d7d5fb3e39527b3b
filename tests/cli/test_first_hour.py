def test_templates_are_listed_and_labelled(command, queued):
    listed = command("templates").out
    assert "Labels cover 0.0% of the last 4 messages." in listed
    assert "\x1b" not in listed
    first, _, third, _ = (t["id"] for t in command("templates", "--json").json()["templates"])
    labelled = command("templates", "--label", "--reviewer", "day", stdin="s r n s u h q").out
    assert "Labelled 2 campaigns. Labels cover 50.0%" in labelled
    assert {m.id: m.label for m in queued.messages("labelled")} == {first: "spam", third: "ham"}
    assert queued.history(first)[0].reviewer == "day"


def test_a_report_is_matched_or_kept(command, queued):
    text = "URGENT! You won a prize. Call 09061701234 to claim"
    matched = command("report-spam", text, "--reporter", "ann").out
    assert matched == "It matches 007. It waits for review, with 1 reporter.\n"
    kept = command("report-spam", "-", "--json", stdin="Cheap loans\nat loans.example\n").json()
    assert queued.message(kept["id"]).text == "Cheap loans\nat loans.example"
    assert "loans.example" in command("review", "list", "--reason", "reported").out
    assert "loans.example" in command("review", "show", kept["id"]).out
    assert "empty" in command("report-spam", " ").refusal()
