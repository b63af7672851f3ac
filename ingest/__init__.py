"""A scan becomes a page record: sources, decoding, ink, segments and features."""
