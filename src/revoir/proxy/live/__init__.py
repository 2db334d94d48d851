"""Relaying to origins."""
