"""Reads a text: its tokens, disguises, contacts, codes and signature."""
