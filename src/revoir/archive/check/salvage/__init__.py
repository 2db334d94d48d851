"""Making a sound file of one that was cut or partly overwritten.

`trees` reads whatever SQLite can still decode, `copying` decides which table each row belongs to, `references` mends
what pointed at lost rows, `building` makes an archive of that, and `replacing` puts it in place of the damaged file.
"""
