"""Workers that take messages from NATS JetStream and publish what became of them."""
