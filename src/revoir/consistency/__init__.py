"""Where the pages of a site should agree: wrappers, containment, discovery, checking and fixes."""
