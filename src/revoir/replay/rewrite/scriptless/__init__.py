"""What a page's scripts would have done to its looks, as far as its markup tells.

This edits a document before the rewriter disarms it, so only looks rest on it, and never safety.
"""
