"""Encryption of the whole file, and its passphrase."""
