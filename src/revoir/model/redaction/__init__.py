"""Finding secrets in what is recorded, and replacing them with stand-ins. Nothing here does I/O.

A secret is known by its form (`forms.py`), or by its value, because it was just seen as one (`known.py`). All other
bytes stay as they are, and a stand-in is never replaced again. Start with `redactor.py`.
"""
