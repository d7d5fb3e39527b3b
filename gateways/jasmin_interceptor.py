"""A Jasmin interceptor that rejects what spamloop calls spam, and on any fault passes the message.

It reads SPAMLOOP_URL, SPAMLOOP_SUBMIT_TOKEN and the like from the environment of Jasmin's
interceptor daemon, because Jasmin copies a slow script into its log. See docs/gateways.md.
"""


# Jasmin runs a script without a module, where top-level functions cannot see each other.
def is_spam(routable):
    import json
    import logging
    import os
    import re
    import urllib.request

    def content(pdu):
        parts = (pdu.params.get(name) or b"" for name in ("short_message", "message_payload"))
        data = b"".join(part.encode() if isinstance(part, str) else part for part in parts)
        features = getattr(pdu.params.get("esm_class"), "gsmFeatures", ())
        has_header = any(feature.name == "UDHI_INDICATOR_SET" for feature in features)
        return data[1 + data[0] :] if has_header and data else data

    def default_alphabet(data):
        """Coding 0 is whatever the carrier chose: mostly GSM 03.38, else ASCII or Latin-1."""
        # GSM has letters and signs at the control codes. And it would read $, _, a@b, [] and {}
        # as ¤, §, a¡b, ÄÑ and äñ, which nobody writes.
        is_ascii = re.search(rb"[$_]|[a-zA-Z0-9]@[a-zA-Z0-9]|\[[^]]{0,99}]|\{[^}]{0,99}}", data)
        is_gsm = data.isascii() and (re.search(rb"[\0-\x09\x0e-\x1f]", data) or not is_ascii)
        return os.environ.get("SPAMLOOP_CODING") or ("gsm0338" if is_gsm else "latin-1")

    def text_of(pdu):
        """None for binary data, which no phone shows."""
        import messaging.sms.gsm0338  # noqa: F401  (registers the codec)
        from smpp.pdu.pdu_encoding import DataCodingEncoder

        coding = pdu.params.get("data_coding") or 0
        if not isinstance(coding, int):
            coding = DataCodingEncoder().encode(coding)[0]
        data = b""
        while pdu:
            data, pdu = data + content(pdu), getattr(pdu, "nextPdu", None)
        if coding >= 0xF0:  # flash messages
            coding &= 0x04
        elif coding >= 0x80:  # message waiting, and reserved groups
            coding = 8 if coding >= 0xE0 else 0
        elif coding >= 0x10:  # with a class
            coding &= 0x0C
        if coding in (2, 4):
            return None
        codecs = {1: "latin-1", 3: "latin-1", 5: "shift_jis", 6: "iso8859_5", 7: "iso8859_8"}
        codecs |= {8: "utf-16-be", 10: "iso2022_jp", 13: "euc_jp", 14: "euc_kr"}
        return data.decode(codecs.get(coding) or default_alphabet(data), "replace")

    def address(name):
        value = routable.pdu.params.get(name)
        return value.decode("latin-1") if isinstance(value, bytes) else value

    def route_of(text):
        user = getattr(routable, "user", None)
        message = {
            "text": text,
            "sender": address("source_addr"),
            "recipient": address("destination_addr"),
            "account": user.uid if user else routable.connector.cid,
        }
        url = os.environ.get("SPAMLOOP_URL", "http://127.0.0.1:8000").rstrip("/")
        headers = {"Content-Type": "application/json"}
        if token := os.environ.get("SPAMLOOP_SUBMIT_TOKEN"):
            headers["Authorization"] = f"Bearer {token}"
        request = urllib.request.Request(
            f"{url}/v1/messages", json.dumps(message).encode(), headers
        )
        # Jasmin runs one script at a time, so every other message waits for this one.
        timeout = float(os.environ.get("SPAMLOOP_TIMEOUT", "0.5"))
        with urllib.request.urlopen(request, timeout=timeout) as answer:
            return json.load(answer)["route"]

    try:
        from jasmin.protocols.smpp.operations import SMPPOperationFactory

        is_receipt = SMPPOperationFactory().isDeliveryReceipt(routable.pdu)
        # Jasmin's /rate sends nothing. Only this misspelt field tells it from /send.
        is_enquiry = "source_add" in routable.pdu.params
        if is_receipt or is_enquiry or not (text := text_of(routable.pdu)):
            return False
        route = route_of(text)
    except Exception as error:
        # The error's own words could quote the message.
        cause = getattr(error, "code", None) or type(getattr(error, "reason", error)).__name__
        logging.getLogger("jasmin-interceptor-pb").warning("spamloop failed (%s): passed.", cause)
        route = "failed"
    routable.addTag(f"spamloop-{route}")
    return route == "spam"


# To pass a message, set neither: an smpp_status of 0 would drop it.
if is_spam(routable):  # noqa: F821
    # 0x45 is final for a client that submits, but makes an SMSC deliver again.
    smpp_status = 0x45 if hasattr(routable, "user") else 0x65  # noqa: F821
    http_status = 403
