"""Exports of other programs. The files in exports/ have their layout, and made-up messages."""

import csv
import json
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import pytest

from spamloop.errors import InputError
from spamloop.files import read_log
from tests.files.saving import as_csv, as_xlsx

PRIZE = "You have won a free prize, call 07700900123 to claim"


def export(name):
    return name, (Path(__file__).parent / "exports" / name).read_bytes()


def march(day, hour):
    return datetime(2026, 3, day, hour, 30, tzinfo=UTC).timestamp()


def test_twilio_gives_inbound_messages_with_all_their_fields(files):
    messages = files.messages(*export("twilio-log.csv"))
    assert [m.sent_at for m in messages] == [march(day, 17) for day in (1, 3, 4, 6)]
    assert messages[1][:3] == (PRIZE, "SM" + "0" * 31 + "2", "+12025550102")
    assert (messages[1].account, messages[1].recipient) == ("ACexample", "+12025550199")
    assert messages[2].text == ""
    assert "passed over 2 sent messages. --include-sent" in files.said
    assert len(files.messages(*export("twilio-log.csv"), include_sent=True)) == 6


def test_sent_messages_that_were_given_a_label_are_learnt_from(files):
    table = "Sid,Direction,Body,label\n1,outbound-api,buy now,spam\n2,outbound-api,thanks,\n"
    assert files.pairs("a.csv", table) == [("spam", "buy now")]
    assert "reject" not in files.said


def test_an_imazing_message_has_one_id_whatever_its_file_says_of_day_and_month(files):
    def ids(*dates, **options):
        rows = "".join(f"Sam,{date} 09:30,Incoming,+447700900100,Hello\n" for date in dates)
        content = f"Chat Session,Message Date,Type,Sender ID,Text\n{rows}"
        return [message.id for message in files.messages("a.csv", content, **options)]

    ambiguous = ids("01/03/2026", "03/01/2026", "someday")
    assert len(set(ambiguous) - {None}) == 3
    assert ids("01/03/2026", "01/31/2026")[0] == ids("01/03/2026", "31/01/2026")[0] == ambiguous[0]
    assert ids("01/03/2026", day_first=False) == ids("2026-03-01") == ambiguous[:1]


def test_imazing_is_read_the_same_after_a_visit_to_a_spreadsheet(files):
    name, content = export("imazing.csv")
    messages = files.messages(name, content)
    assert [(m.sender[-3:], m.sent_at) for m in messages] == [
        ("100", march(1, 9)),
        ("102", march(3, 9)),
        ("103", march(4, 9)),
    ]
    assert "passed over 1 sent message." in files.said
    rows = list(csv.reader(content.decode().splitlines()))
    assert files.messages("a.xlsx", as_xlsx(data=rows)) == messages
    assert files.messages("b.csv", as_csv(rows, delimiter=";").encode("utf-16")) == messages


@pytest.mark.parametrize("name", ["sms-ie.ndjson", "sms-ie.zip"])
def test_sms_import_export_gives_the_text_and_sender_of_an_mms(files, name):
    assert [(m.text, m.sender[-3:]) for m in files.messages(*export(name))] == [
        ("See you at six, bring the keys", "101"),
        (PRIZE, "103"),
        ("Can you get milk on the way home?", "150"),
        ("Txt WIN to 80000 for a £500 voucher", "150"),
    ]


def test_a_phones_message_keeps_its_id_and_shares_it_with_no_other(files):
    def ids(name):
        return [message.id for message in files.messages(*export(name))]

    assert len({*ids("sms-ie.ndjson"), *ids("sms-ie-phone2.ndjson")}) == 5
    assert ids("sms-ie.ndjson") == ids("sms-ie.zip")
    assert None not in ids("backup.xml")
    assert ids("backup.xml")[0] == ids("backup-group20.xml")[1]


def test_the_address_of_a_sent_message_is_its_recipient(files):
    sent = files.messages(*export("sms-ie.ndjson"), include_sent=True)[1]
    assert (sent.text, sent.sender, sent.recipient) == ("on my way", None, "+447700900102")


def test_a_backup_gives_the_writer_in_a_group_and_the_subject(files):
    assert files.messages(*export("backup-group20.xml"))[0].sender == "+447700900207"
    assert [(m.text, m.sender) for m in files.messages(*export("backup.xml"))[-3:]] == [
        ("", "+447700900151"),
        ("Who is bringing the cake?", "+447700900153"),
        ("Free prize, call 07700900123 to claim", "+447700900154"),
    ]


def test_a_record_of_the_wrong_shape_costs_only_itself(files):
    name, content = export("sms-ie.ndjson")
    assert len(files.messages(name, content + b'{"msg_box": "1", "__parts": "x"}\n')) == 4
    assert "line 6 rejected: it is not as SMS Import / Export writes it" in files.said


def test_a_kannel_log_is_refused_by_name(files):
    name, content = export("kannel-access.log")
    for start in (0, content.index(b"\n") + 1):
        with pytest.raises(InputError, match="Kannel access log"):
            files.messages(name, content[start:])


@pytest.mark.parametrize(
    "name", ["relabelled.json", "predictions.json", "skipped.json", "notspam.csv"]
)
def test_label_studio_gives_the_annotations(files, name):
    name, content = export(f"labelstudio-{name}")
    found = files.labelled(name, content)
    assert (Counter(found.labels), found.rejected) == ({"ham": 12, "spam": 8}, 0)
    assert read_log(files.folder / name, notify=files.notes.append).labels == found.labels


def test_a_task_counts_once_and_not_at_all_if_its_annotations_differ(files):
    found = files.labelled(*export("labelstudio-two-annotators.csv"))
    assert Counter(found.labels) == {"ham": 12, "spam": 7}
    assert "1 conflict," in files.said

    name, content = export("labelstudio-predictions.json")
    tasks = json.loads(content)
    tasks[0]["annotations"] += tasks[1]["annotations"]
    tasks[2]["annotations"] = []
    found = files.labelled(name, json.dumps(tasks))
    assert (Counter(found.labels), found.unlabelled) == ({"ham": 10, "spam": 8}, 1)


def test_a_label_studio_table_does_not_say_which_label_was_imported(files):
    table = "annotation_id,annotator,id,label,sentiment,text\n1,1,1,ham,Spam,win now\n"
    with pytest.raises(InputError, match=r"'label', 'sentiment'\. Choose with --label-column"):
        files.pairs("a.csv", table)
    assert files.pairs("a.csv", table, label_column="sentiment") == [("spam", "win now")]


def test_other_files_keep_their_conflicts_with_a_note(files):
    assert len(files.pairs("a", "ham\thi you\nspam\thi you\nham\thi you\n")) == 3
    assert "1 conflict, where one text has different labels, first on line 2" in files.said
