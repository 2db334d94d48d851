"""Talking to the service: the messages, and the client's end of the socket.

docs/reference/protocol.md describes the bytes.

A connection has one purpose, which its `Hello` states: to record (`outbox.py`), to have one function run there
(`calls.py`), or to ask about the service itself (`control.py`).
"""
