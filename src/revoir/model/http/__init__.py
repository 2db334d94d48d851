"""Messages: their headers, bodies and encodings, and what a request was for."""
