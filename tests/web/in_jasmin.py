"""Run by Jasmin's own Python: puts the messages on stdin through its interceptor class."""

if __name__ == "__main__":
    import io
    import json
    import pickle
    import sys
    from pathlib import Path
    from unittest.mock import MagicMock

    import messaging.sms.gsm0338  # noqa: F401
    from jasmin.interceptor.configs import InterceptorPBConfig
    from jasmin.interceptor.interceptor import InterceptorPB
    from jasmin.protocols.http.configs import HTTPApiConfig
    from jasmin.protocols.http.endpoints.rate import Rate
    from jasmin.protocols.smpp.operations import SMPPOperationFactory
    from jasmin.routing.jasminApi import Connector, Group, User
    from jasmin.routing.Routables import RoutableDeliverSm, RoutableSubmitSm
    from smpp.pdu.operations import DeliverSM
    from smpp.pdu.pdu_encoding import DataCodingEncoder, PDUEncoder

    user = User("acme", Group("all"), "acme", "password")

    def enquiry(text):
        """What Jasmin's own /rate route hands to its interceptor."""
        router, client, request = MagicMock(), MagicMock(), MagicMock()
        router.authenticateUser.return_value = user
        fields = {"username": "acme", "password": "password", "to": "447700900999", "coding": "0"}
        request.args = {k.encode(): [v.encode()] for k, v in {**fields, "content": text}.items()}
        Rate(HTTPApiConfig(), router, MagicMock(), MagicMock(), client).route_routable(request)
        return client.run_script.call_args.args[1]

    def routable(text, codec="gsm0338", coding=0, incoming=None, split="udh", rate=False):
        if rate:
            return enquiry(text)
        ends = {"source_addr": b"447700900123", "destination_addr": b"447700900999"}
        if not incoming:
            factory = SMPPOperationFactory(long_content_split=split)
            pdu = factory.SubmitSM(text.encode(codec), coding, **ends)
            return RoutableSubmitSm(pdu, user)
        scheme = DataCodingEncoder().decode(io.BytesIO(bytes([coding])))
        pdu = DeliverSM(1, data_coding=scheme, **{incoming: text.encode(codec)}, **ends)
        as_received = PDUEncoder().decode(io.BytesIO(PDUEncoder().encode(pdu)))
        return RoutableDeliverSm(as_received, Connector("carrier"))

    config = InterceptorPBConfig()
    config.log_file = "jasmin.log"
    interceptor, script = InterceptorPB(config), Path(sys.argv[1]).read_text()
    results = [
        interceptor.perspective_run_script(script, pickle.dumps(routable(**message)))
        for message in json.load(sys.stdin)
    ]
    json.dump(
        [pickle.loads(r).getTags() if isinstance(r, bytes) else r for r in results], sys.stdout
    )
