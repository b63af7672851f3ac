"""Findings in plain words, for the web page and its reports alike."""

from dataclasses import dataclass

from ..hand_text import ratio_text
from ..query.hits import STRENGTHS
from ..query.verdicts import Comparison


@dataclass(frozen=True)
class Grade:
    name: str
    meaning: str


GRADES: dict[str, Grade] = {
    grade: Grade("No sign of a match" if grade == "none" else f"{grade.title()} match", meaning)
    for grade, meaning in STRENGTHS.items()
}


def ratio_sentence(compared: Comparison) -> str:
    ratio, bounds, among = compared.likelihood_ratio, compared.bounds, compared.population
    if not (ratio and bounds and among):
        return f"No likelihood ratio: {compared.needed}"
    limit = "the limit of" if ratio in bounds else "within"
    return (
        f"Likelihood ratio {ratio_text(ratio)}: {compared.verbal}. That is {limit} what "
        f"{among.writers:,} known writers can show, {' to '.join(map(ratio_text, bounds))}."
    )
