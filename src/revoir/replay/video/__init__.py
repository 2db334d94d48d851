"""Video and audio that a player fetched in pieces, joined into one file as far as they were recorded.

`stored` hands a visit's responses to a child process. There `hls`, `dash` and `files` work out which bytes belong
together, `clips` reads their packets, and `joining` puts those on one time line. Nothing is fetched or stored.
"""
