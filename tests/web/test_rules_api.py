def test_rules_over_http(site):
    http, rule = site.http, {"action": "block", "domain": "Bad.example"}
    http.post(
        "/v1/messages", json={"text": "Lunch menu is at bad.example today, see you", "id": "a"}
    )
    assert http.post("/v1/rules/preview", json=rule | {"note": "x"}).json()["matched"] == 1
    added = http.post("/v1/rules?author=day", json=rule | {"expires": "7d"}).json()
    assert (added["domain"], added["author"]) == ("bad.example", "day")
    assert http.post("/v1/messages", json={"text": "bad.example"}).json()["route"] == "spam"
    assert http.post("/v1/score", json={"text": "bad.example"}).json()["route"] == "spam"
    senders = [{"action": "allow", "sender": sender} for sender in ("mum", 447700900123)]
    assert http.post("/v1/rules", json=senders).json() == {"added": 2}
    assert http.delete(f"/v1/rules/{added['id']}").json()["hits"] == 1
    assert http.delete(f"/v1/rules/{added['id']}").status_code == 404
    assert [r["sender"] for r in http.get("/v1/rules").json()] == ["+447700900123", "mum"]
    assert len(http.get("/v1/rules?history=true").json()) == 3
    for bad in ({"domain": "com"}, {"account": "acme", "host": "a.example"}):
        assert http.post("/v1/rules", json={"action": "block", **bad}).status_code == 422


def test_lists_and_limits_over_http(site):
    http, address = site.http, "/v1/rules/lists?name=feed"
    assert http.post(f"{address}&acount=acme", content="a.top").status_code == 422
    assert http.post(address, content="url\nhttp://a.top/1\nb.top").json()["added"] == 2
    assert http.post(f"{address}&refresh=true", content="b.top").json()["removed"] == 1
    assert [(one["name"], one["rules"]) for one in http.get("/v1/rules/lists").json()] == [
        ("feed", 1)
    ]
    assert http.delete(address).json() == {"removed": 1}
    http.post("/v1/rules", json={"action": "limit", "recipient": "+234", "per_hour": 1})
    code = {"text": "Your verification code is 482913", "recipient": "+2348015550100"}
    found = [
        http.post(path, json=code).json()["route"] for path in ("/v1/score", "/v1/messages") * 2
    ]
    assert found == ["inbox", "inbox", "spam", "spam"]
