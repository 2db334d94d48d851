"""Reading HAR, the JSON log that browsers' developer tools and debugging proxies save."""
