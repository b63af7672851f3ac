"""What a check found. It stands apart, so that the API can name it without loading the tables."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Checked:
    shards: int
    damaged: tuple[str, ...]
    """A message for each damaged file."""
    rebuilt: int
    """Pages whose PDFs or vector were made again from their ink."""
    lost: int
    """Pages that now count as failed, until their sources are ingested again."""
