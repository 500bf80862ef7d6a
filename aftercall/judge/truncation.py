"""Ollama drops the start of a long prompt and reports no error. Only its count of tokens gives that away."""

import re

# It keeps a context's worth of tokens or, in newer releases, half of that and two more.
_USUAL_CUTS = {2**power + offset for power in range(10, 21) for offset in range(-1, 4)}
_WORD = re.compile(r"[^\W\d_]+|\d{1,3}")


def surely_cut(sent: str, input_tokens: int) -> bool:
    # A short prompt fits any context, and some servers leave a cached prefix out of the count.
    if not input_tokens or len(sent) < 8_000 or input_tokens > len(sent) / 5:
        return False
    return input_tokens < 0.9 * len(_WORD.findall(sent))  # no word is less than a token


def perhaps_cut(sent: str, input_tokens: int) -> bool:
    """Rarely true of a whole prompt. To be sure, send a longer one: after a cut, its count is the same."""
    return input_tokens in _USUAL_CUTS or (input_tokens >= 1_000 and len(sent) > 5.5 * input_tokens)
