"""What one request may ask, and how many may be under way."""

UPLOAD_BYTES = 512 * 2**20
TOP = 1000
LISTED = 1000
"""Pages in one answer of `GET /pages`."""

CONDITIONS = 200
QUERY_PAGES = 100
UPLOAD_PAGES = 1000
PICTURE_SIDE = 10_000

VIEWED_HITS = 200
NAMED_PAGES = 100_000

# Scans that were dropped on the web page are held within these bounds. The least used go first.
DROPPED_FILES, DROPPED_BYTES, DROPPED_SECONDS = 128, 2 * 2**30, 2 * 3600

DECODING_SECONDS = 120.0
STALL_SECONDS = 30.0
"""The longest silence on a connection."""

CONNECTIONS = 768

# Each kind has its own room, so that slow requests cannot shut out quick ones.
AT_ONCE = {"lookups": 64, "images": 32, "uploads": 32, "views": 64}
