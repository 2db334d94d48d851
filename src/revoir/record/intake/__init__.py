"""The service's end of recording: from raw values, through the privacy filter, to the archive."""
