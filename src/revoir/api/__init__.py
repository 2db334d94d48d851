"""The library: every use case, and every JSON shape. The command line, the manager and the JSON API only call it."""
