def test_reports_and_templates_over_http(serve):
    http, text = serve("held").http, "Lunch menu is at bad.example today, see you"
    http.post("/v1/messages", json={"text": text, "id": "a"})
    for reporter in ("ann", 447700900555, "ann"):
        answer = http.post("/v1/reports", json={"text": text, "reporter": reporter}).json()
    assert answer == {"id": "a", "matched": True, "reporters": 2, "state": "queued"}
    kept = http.post("/v1/reports", json={"text": "Cheap loans at loans.example"}).json()
    assert {i["id"]: i["reporters"] for i in http.get("/v1/queue").json()} == {
        "a": 2,
        kept["id"]: 1,
    }
    for page in ("/queue", f"/message?id={kept['id']}", f"/v1/messages/{kept['id']}"):
        assert "loans" in http.get(page).text
    assert http.post("/v1/reports", json={"text": ""}).status_code == 422
    assert [t["id"] for t in http.get("/v1/templates").json()["templates"]] == ["a"]
    http.post("/v1/labels", json={"id": "a", "label": "spam"})
    assert http.get("/v1/templates").json()["share"] == 1
