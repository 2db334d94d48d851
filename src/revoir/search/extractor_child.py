"""The other end of `Extractor`. It ends when its parent closes the pipe or dies."""

import os
import pickle
import sys

from revoir.model import limits
from revoir.model.query_terms import index_terms
from revoir.search.text import unguarded_text


def main() -> None:
    if sys.platform != "win32":
        os.nice(10)
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A dump would hold the page.
        if resource.getrlimit(resource.RLIMIT_DATA)[1] == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_DATA, (limits.EXTRACTION_BYTES, limits.EXTRACTION_BYTES))
    requests, answers = sys.stdin.buffer, sys.stdout.buffer
    answers.write(b"!")
    answers.flush()
    while True:
        try:
            data, content_type = pickle.load(requests)
        except EOFError:
            return
        text = unguarded_text(data, content_type)[: limits.INDEXED_CHARACTERS]
        pickle.dump((text, index_terms(text)), answers)
        answers.flush()


if __name__ == "__main__":
    main()
