"""The forward proxy: relay, certificates, recording and the past."""
