"""The ways to respond that a text offers: hosts, numbers, short codes, addresses and handles."""
