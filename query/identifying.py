"""Which known writer a page is by, and how strong any one match is."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..index.directory import Entry
from ..index.labelling import WRITER
from ..index.selection import Rows
from ..ingest.errors import Conflict
from ..ingest.outcomes import ENOUGH_INK
from ..ingest.spelling import plain_spelling
from .company import Company
from .gallery import Gallery, Guest
from .hits import HitList, Strength
from .likeness import PAGES_A_HAND, PER_TENFOLD, TWO_HANDS_PDFS, Scores, first_few
from .links import joined
from .listing import record_of
from .question import Question
from .search import one_thread
from .sorting import TWO_PAGES, hands_in, pdf_agreement, prolific_hands
from .specimens import Specimen
from .verdicts import Candidate, Identification

OWN_LABEL = "this page is labelled already. It is no evidence for itself, so it was left out."

_STRENGTHS: list[tuple[float, Strength]] = [(8, "strong"), (5, "moderate"), (2.5, "weak")]
_NEAREST, _KNOWN, _HITS_JUDGED = 160, 128, 200
# Each further page of a writer adds evidence, but less than an independent one would.
_POOLING = 0.3
# A lookalike is less like a writer's pages than those are like each other. A lone page cannot show
# that, and gets the usual allowance.
_SHORTFALL_POWER, _USUAL_SHORTFALL = 0.45, 0.8
_AMONG_ONE = 3.49
_MARGIN = 0.36
# With fewer pages by other hands, the PDFs are asked too, and more is needed.
_ENOUGH_STRANGERS, _PDF_WEIGHT, _FOR_NO_STRANGERS = 20, 3.0, 1.0
_FEW_STRANGERS = (
    "the archive has few pages by other writers, so a lookalike is easily named. Add some in the "
    "same script. They need no labels."
)


def strength_of(likeness: float) -> Strength:
    return next((name for least, name in _STRENGTHS if likeness >= least), "none")


def require_writers(gallery: Gallery) -> None:
    if not gallery.labelled.count:
        raise Conflict("the archive has no known writers yet. Name some with `samehand label`.")


def identify(gallery: Gallery, guests: Sequence[Guest], top: int) -> Identification:
    require_writers(gallery)
    with one_thread():
        guest, scans = gallery.pooled(guests), gallery.scans_of(guests)
        known = gallery.labelled.without(scans)
        ((theirs, _),) = gallery.nearest(gallery.set_apart([guest.vector]), _KNOWN, known)
        entries = gallery.entries(theirs.tolist())
        writers = {row: entry["metadata"].get(WRITER, "") for row, entry in entries.items()}
        writers = {row: plain_spelling(name) for row, name in writers.items() if name}
        company, rows = _around(gallery, guest, np.array(list(writers), np.int64), scans)
        found = _candidates(company, rows, writers, entries)
    best, second = (*(candidate.score for candidate in found), -np.inf, -np.inf)[:2]
    threshold = _AMONG_ONE + PER_TENFOLD * float(np.log10(max(gallery.writers, 1)))
    warnings = (OWN_LABEL,) * bool(gallery.labelled.within(scans).count)
    if found and (lack := _lack_of_strangers(gallery, found[0].writer)):
        threshold, warnings = threshold + _FOR_NO_STRANGERS * lack, (*warnings, _FEW_STRANGERS)
    answer = Identification(
        None,
        found[:top],
        "none of these",
        "nearest",
        guest.pages,
        gallery.model,
        threshold,
        warnings,
    )
    if guest.ink < ENOUGH_INK:
        return replace(answer, outcome="too little ink")
    if best < threshold:
        return answer
    if best - second < _MARGIN:
        return replace(answer, outcome="tie")
    return replace(answer, writer=found[0].writer, outcome="named")


def with_strengths(
    gallery: Gallery, hits: HitList, specimens: Iterable[Specimen], question: Question
) -> HitList:
    guests = gallery.guests(question.ids, specimens, question.box)
    judged = [hit.id for hit in hits[:_HITS_JUDGED] if not (hit.is_query or hit.same_page)]
    row_of = {entry["id"]: row for row, entry in filter(None, map(gallery.directory.find, judged))}
    with one_thread():
        wanted, scans = np.array(list(row_of.values()), np.int64), gallery.scans_of(guests)
        company, rows = _around(gallery, gallery.pooled(guests), gallery.present(wanted), scans)
        scores = _Judged.of(company, np.arange(len(company))).likeness
    of_row = dict(zip(rows.tolist(), map(strength_of, scores.tolist()), strict=True))
    marked = (replace(hit, strength=of_row.get(row_of.get(hit.id, -2))) for hit in hits)
    return replace(hits, hits=tuple(marked))


def _lack_of_strangers(gallery: Gallery, writer: str) -> float:
    """From 0, where enough pages are not that writer's, to 1 where none is."""
    theirs = gallery.directory.having(WRITER, [plain_spelling(writer)])
    return max(1 - (gallery.live.count - len(theirs)) / _ENOUGH_STRANGERS, 0)


def _around(gallery: Gallery, guest: Guest, wanted: Rows, scans: Rows) -> tuple[Company, Rows]:
    """The guest, whose row is given as -1, and then the wanted pages and its lookalikes."""
    ((nearest, _),) = gallery.nearest([guest.vector], _NEAREST, gallery.live.without(scans))
    rows = np.union1d(np.setdiff1d(wanted, scans), nearest)
    return gallery.company(rows, [guest]), np.concatenate([[-1], rows])


@dataclass(frozen=True)
class _Judged:
    """Each page of a company, against the first."""

    likeness: Scores
    """One that was thinned out has the least that its hand has."""
    mutual: Scores
    """Of all pairs. 0 for those pages, and for the pages of the first one's prolific hand."""

    @classmethod
    def of(cls, company: Company, writers: Rows) -> _Judged:
        """Known writers are numbered from the count of pages up. Any other page has its place."""
        prolific = prolific_hands(company)
        others = company.originals()[1:]
        others = others[np.argsort(-company.cosines[0, others], kind="stable")]
        # A labelled page stays with its writer, whatever hand it seems to be in.
        unknown = writers < len(company)
        hands = np.where(unknown, hands_in(company), writers) if unknown[1:].any() else writers
        hands = joined(hands, company.first_scans)
        shown = others[first_few(hands[others], PAGES_A_HAND - 1)]
        found = company.likeness(np.concatenate([[0], shown]))
        scores, mutual = found[0, 1:], np.zeros(company.cosines.shape)
        # Among a prolific hand's pages, the model sees little. Their PDFs have spoken for them.
        ours = prolific[shown] == prolific[0]
        scores[ours] = np.maximum(scores[ours], TWO_PAGES + company.cosines[0, shown[ours]])
        least = np.full(len(company), np.inf)
        np.minimum.at(least, hands[shown], scores)
        likeness = least[hands]
        likeness[shown] = scores
        mutual[np.ix_(shown, shown)] = found[1:, 1:] * ~ours
        firsts = company.first_scans
        return cls(likeness[firsts], mutual[np.ix_(firsts, firsts)])

    def pooled(self, places: list[int]) -> float:
        """For one writer's pages."""
        mean, count = self.likeness[places].mean(), len(places)
        shortfall = _USUAL_SHORTFALL
        if count > 1:
            theirs = self.mutual[np.ix_(places, places)].sum() / (count * (count - 1))
            shortfall = mean / theirs if 0 < mean < theirs else 1
        return float(mean * count**_POOLING * shortfall**_SHORTFALL_POWER)


def _candidates(
    company: Company, rows: Rows, writers: dict[int, str], entries: dict[int, Entry]
) -> tuple[Candidate, ...]:
    codes = {name: n for n, name in enumerate(dict.fromkeys(writers.values()), len(rows))}
    numbers = [codes[writers[row]] if row in writers else n for n, row in enumerate(rows.tolist())]
    judged = _Judged.of(company, np.array(numbers))
    # A label on any scan of a page counts, but the page counts once.
    pages: dict[str, dict[int, int]] = defaultdict(dict)
    for place in np.lexsort((-company.cosines[0], -judged.likeness)).tolist():
        if rows[place] in writers and company.first_scans[place]:
            pages[writers[rows[place]]].setdefault(company.first_scans[place], place)
    found = []
    for own in pages.values():
        places = [*own.values()][: PAGES_A_HAND - 1]
        score = judged.pooled(places)
        if (lack := 1 - (len(company) - 1 - len(own)) / _ENOUGH_STRANGERS) > 0:
            distances = company.pdf_distances(np.zeros(1, np.int64), np.array(places))
            score += lack * _PDF_WEIGHT * float(pdf_agreement(distances).mean())
            if lack > 0.75 and len(own) >= PAGES_A_HAND and distances.min() > TWO_HANDS_PDFS:
                # The model is this writer's own, and any stranger's page can sink in.
                score = min(score, _AMONG_ONE - _MARGIN)
        name, page = (entry := entries[rows[places[0]]])["metadata"][WRITER], record_of(entry)
        found.append(Candidate(name, score, len(places), strength_of(score), page))
    return tuple(sorted(found, key=lambda candidate: -candidate.score))
