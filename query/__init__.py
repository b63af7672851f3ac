"""Questions put to an archive."""
