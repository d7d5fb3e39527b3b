"""Rules: checking, adding, removing and previewing them. `stream.rules` matches them."""
