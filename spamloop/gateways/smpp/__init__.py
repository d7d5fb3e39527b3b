"""An SMPP 3.4 proxy that judges, holds and forwards messages. See docs/smpp.md."""
