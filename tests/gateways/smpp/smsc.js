// An SMSC made of npm's smpp. It prints a JSON line for each submit_sm, with the bytes of its body.
const smpp = require(process.argv[2]);
let count = 0;

const server = smpp.createServer((session) => {
  const decode = smpp.PDU.prototype.fromBuffer;
  smpp.PDU.prototype.fromBuffer = function (buffer) {
    this.raw = buffer.subarray(16).toString("hex");
    return decode.call(this, buffer);
  };
  session.on("error", () => {});
  session.on("enquire_link", (pdu) => session.send(pdu.response()));
  session.on("unbind", (pdu) => session.send(pdu.response()));
  session.on("bind_transceiver", (pdu) => {
    const known = pdu.system_id === "proxy" && pdu.password === "upstream";
    session.send(pdu.response(known ? {} : { command_status: smpp.ESME_RINVPASWD }));
  });
  session.on("submit_sm", (pdu) => {
    const id = `npm-${++count}`;
    console.log(JSON.stringify({ body: pdu.raw, text: pdu.short_message.message }));
    session.send(pdu.response({ message_id: id }));
    const back = { source_addr: pdu.destination_addr, destination_addr: pdu.source_addr };
    if (pdu.registered_delivery & 1) {
      const dates = "submit date:2601010000 done date:2601010001";
      const short_message = `id:${id} sub:001 dlvrd:001 ${dates} stat:DELIVRD err:000 text:`;
      session.deliver_sm({ ...back, esm_class: 4, short_message, receipted_message_id: id });
    }
    if (pdu.short_message.message.endsWith("?")) {
      session.deliver_sm({ ...back, short_message: "Yes 😀" });
    }
  });
});
server.listen(0, "127.0.0.1", () => console.log(`Port ${server.address().port}`));
