"""Findings in plain words, for the web page and its reports alike."""

from dataclasses import dataclass

from ..hand_text import ratio_text
from ..query.hits import STRENGTHS
from ..query.verdicts import Comparison

_FEWEST_PAGES = 20


@dataclass(frozen=True)
class Grade:
    name: str
    meaning: str


GRADES: dict[str, Grade] = {
    grade: Grade("No sign of a match" if grade == "none" else f"{grade.title()} match", meaning)
    for grade, meaning in STRENGTHS.items()
}


def short_name(place: object) -> str:
    """A file with its folder. Reports are passed on, and need not tell where that lies."""
    text = str(place)
    return "/".join(text.strip("/").split("/")[-2:]) if text.startswith(("/", "s3://")) else text


def size_caution(pages: int) -> str | None:
    if pages >= _FEWEST_PAGES:
        return None
    return (
        f"With under {_FEWEST_PAGES} pages, the archive has too few other writers to grade a match "
        "against. Do not rely on the grades until it has more."
    )


def ratio_words(compared: Comparison) -> dict[str, str]:
    ratio, bounds, among = compared.likelihood_ratio, compared.bounds, compared.population
    if not (ratio and bounds and among):
        needed = compared.needed or ""
        for page in (compared.a, compared.b):
            needed = needed.replace(page.source, short_name(page.source))
        return {"finding": "No likelihood ratio:", "basis": needed}
    limit, span = "the limit of" if ratio in bounds else "within", map(ratio_text, bounds)
    return {
        "finding": f"Likelihood ratio {ratio_text(ratio)}: {compared.verbal}.",
        "basis": f"That is {limit} what {among.writers:,} known writers can show, "
        f"{' to '.join(span)}.",
    }
