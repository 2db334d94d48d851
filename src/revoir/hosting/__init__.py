"""What runs until it is stopped: the manager and the proxy, the recording browser, and the installed service."""
