"""The replay window: original bytes at their original URLs, in a throwaway browser with no network."""
