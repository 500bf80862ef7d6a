"""How the scripted judge answers a question that nobody wrote an answer to. Each answer says how it was made."""

import re
from collections.abc import Mapping, Sequence

from aftercall.demo import monitors
from aftercall.demo.story import Finding

_LABEL = "Scripted stand-in, not a model:"
NOTHING_MATCHED = f"{_LABEL} no turn has the goal's words."

_WORD = re.compile(r"[^\W\d_]{4,}")
_STEM_LETTERS = 5
_COMMON = _WORD.findall(
    """
    about after agent also anything asked asks assistant been before being call caller conversation could customer does
    during each ever flag from gives have into made makes mention mentions more only other said says should show shows
    some something talks tells than that their them then there they this told user were what when where whether which
    while will with without would your
    """
)


def yes_or_no(question: str, texts: Sequence[str]) -> Finding:
    """Yes if one turn has half of the question's telling words, or two of them."""
    wanted = _stems(question)
    shared = {number: wanted.keys() & _stems(text).keys() for number, text in enumerate(texts, 1)}
    matches = {number: stems for number, stems in shared.items() if stems and len(stems) >= min(2, len(wanted) / 2)}
    if not matches:
        return Finding(0, f"{_LABEL} it only matches words, and no turn has enough of this question's.")
    number, stems = next(iter(matches.items()))
    words = " and ".join(f"“{wanted[stem]}”" for stem in sorted(stems))
    return Finding(1, f"{_LABEL} it only matches words, and turn {number} has {words}.", tuple(matches))


def score(written: Mapping[str, Finding]) -> Finding:
    """From 1 to 5."""
    if helpfulness := written.get(str(monitors.HELPFULNESS["instructions"])):
        reasoning = f"{_LABEL} it scores how well the call went, whatever is asked. {helpfulness.reasoning}"
        return Finding(helpfulness.value, reasoning, helpfulness.turns)
    return Finding(3, f"{_LABEL} it does not know this call, so it gives the middle of the scale.")


def _stems(text: str) -> dict[str, str]:
    return {word[:_STEM_LETTERS]: word for word in _WORD.findall(text.lower()) if word not in _COMMON}
