"""One module for each view. Each has a `routes` table, which `revoir.web.app` registers."""
