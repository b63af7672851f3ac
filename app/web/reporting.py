"""A search or a comparison as one HTML file that needs nothing else."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version

from ..hand_text import FEATURES
from ..index.forms import Sketched
from ..ingest.errors import NoSuchPage
from ..ingest.places import Place
from ..query.boxes import Box
from ..query.hits import HitList
from ..query.question import Question
from ..query.search import Searcher
from ..query.verdicts import Comparison
from .darkroom import Darkroom
from .folios import Folio
from .overlays import outline_of, reasons_for
from .rendering import rendered
from .wording import GRADES, ratio_words, size_caution

_HITS_EXPLAINED = 3
_QUERY_SIDE, _COMPARED_SIDE = 900, 1800


@dataclass(frozen=True)
class Reporter:
    darkroom: Darkroom
    archive: Place | None
    searcher: Searcher | None
    files: Mapping[str, str]
    """By their digests, the scans that were asked about."""

    def search(self, hits: HitList, question: Question, where: Sequence[str]) -> str:
        """`where` has the question's conditions as they were typed."""
        asked, box = [self._folio(page.id) for page in hits.query], question.box
        listed = [(hit, self._folio(hit.id)) for hit in hits if not hit.is_query]
        alike = [folio for hit, folio in listed if hit.strength not in (None, "none")]
        explained = alike[:_HITS_EXPLAINED] if len(asked) == 1 else []
        return self._render(
            "search.html",
            hits=hits,
            question=question,
            where=where,
            whole=self.darkroom.pyramid(asked[0]).whole(_QUERY_SIDE),
            asked=zip(hits.query, (self.darkroom.strip(f, box) for f in asked), strict=True),
            listed=[(hit, self.darkroom.strip(folio)) for hit, folio in listed],
            shapes={
                folio.id: reasons_for(self.darkroom, asked[0], folio, box, self.searcher).shapes
                for folio in explained
            },
        )

    def comparison(self, compared: Comparison, box: Box | None) -> str:
        a, b = self._folio(compared.a.id), self._folio(compared.b.id)
        sides = [
            {
                "page": page,
                "metadata": self._metadata(page.id),
                "whole": self.darkroom.pyramid(folio).whole(_COMPARED_SIDE),
                "strip": self.darkroom.strip(folio, part),
                "outline": outline_of(self.darkroom.written(folio, part)),
                "box": part,
            }
            for page, folio, part in ((compared.a, a, box), (compared.b, b, None))
        ]
        return self._render(
            "comparison.html",
            compared=compared,
            ratio=ratio_words(compared),
            features=FEATURES,
            sides=sides,
            reasons=reasons_for(self.darkroom, a, b, box, self.searcher),
        )

    def _folio(self, page: str) -> Folio:
        if file := self.files.get(page.rpartition("-")[0]):
            return Folio(page, (file,))
        if not (found := self.searcher and self.searcher.state.directory.find(page)):
            raise NoSuchPage(page)
        return Folio.stored(found[1])

    def _metadata(self, page: str) -> dict[str, str]:
        found = self.searcher and self.searcher.state.directory.find(page)
        return dict(found[1]["metadata"]) if found else {}

    def _render(self, template: str, **content: object) -> str:
        state = self.searcher and self.searcher.state
        return rendered(
            template,
            archive=self.archive,
            pages=state and state.live.count,
            approximate=state and isinstance(state.index.form, Sketched),
            version=version("samehand"),
            today=datetime.date.today(),
            grades=GRADES,
            caution=state and size_caution(state.live.count),
            **content,
        )
