"""Find the pages in an archive that were written by the same hand."""
