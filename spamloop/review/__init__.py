"""What a label does, and what becomes of messages that wait for one."""
