"""Reading pages and sending their forms without a browser."""

import html
import re

from spamloop import Message


def ids(answer):
    return [html.unescape(id) for id in re.findall(r'data-id="([^"]*)"', answer.text)]


def words(answer):
    """What a person reads on the page, as one line."""
    parted = re.sub("</(td|span)>", " ", answer.text)
    return " ".join(html.unescape(re.sub("<[^>]*>|[\u2068\u2069]", "", parted)).split())


def send(http, page, action="/label", **fields):
    """Post a form with the hidden fields that `page` was drawn with."""
    data = {}
    for name, value in re.findall(
        r'name="(back|as_of|event|told|confirmed)" value="([^"]*)"', page.text
    ):
        if name == "told" or name not in data:
            data.setdefault(name, []).append(html.unescape(value))
    if "confirmed" in data:
        data["scope"] = re.findall(r'name="scope" value="(\w+)"', page.text)
    data |= fields
    return http.post(action, data=data, follow_redirects=True)


def fill(site, texts):
    site.filter.process([Message(text, id) for id, text in zip("abcd", texts, strict=False)])
