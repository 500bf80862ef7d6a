"""How often masking is wrong, and what the worst text costs it."""

import json
import random
import re
import time
from itertools import count
from pathlib import Path

from aftercall.receiver.masking.text import Masker
from aftercall.schema.calls.conversation import PLACEHOLDER
from benchmarks.harness import show

MASKER = Masker("key", ("US", "GB"))
_PERSONAL = re.compile("«.*?»")


def sentences(name):
    lines = Path(__file__).with_name(f"{name}.txt").read_text().splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def unlabelled(sentence):
    return re.sub("[«»]", "", sentence)


def errors(sentence):
    """Whether any part of a personal value was left, and whether any other text was changed."""
    masked = PLACEHOLDER.sub("*", MASKER.attribute("text", unlabelled(sentence)))
    wanted = _PERSONAL.sub("*", sentence)
    # Masked JSON is written again with no spaces, and a number in it becomes a string.
    found, kept = (re.findall(r"[^\W_]+", text) for text in (masked, wanted))
    return not _is_within(found, kept), not _is_within(kept, found)


def _is_within(words, others):
    remaining = iter(others)
    return all(word in remaining for word in words)


def accuracy(scale):
    for name in ("tuning", "held_out"):
        labelled = sentences(name)
        personal = [sentence for sentence in labelled if "«" in sentence]
        ordinary = [sentence for sentence in labelled if "«" not in sentence]
        for what, among, kind in (
            ("personal, with some left in clear", personal, 0),
            ("personal, with other words masked too", personal, 1),
            ("ordinary, and changed", ordinary, 1),
        ):
            wrong = [sentence for sentence in among if errors(sentence)[kind]]
            show(f"{name}: {what}", f"{len(wrong)} of {len(among)} ({len(wrong) / len(among):.1%})")
            for sentence in wrong:
                print(f"      {sentence}")


def hard_texts(size):
    """The texts that make the most work for each byte. `#` is a random digit, so that no cache helps."""
    digits = random.Random(1)

    def filled(pattern):
        return re.sub("#", lambda _: digits.choice("0123456789"), pattern * (size // len(pattern)))

    for pattern in (
        *("# ", "#, ", "###, ", "#### ", "4### ", "#", "#.", "#a ", "#######|", "2#########|", "2######### "),
        *("415-555-#### ", "###-####|", "###-#### ", "+#########|", "+44 ## ## ## ## ## ##|", "0### ### "),
        *("# # # # # # #|", "# # # # # # # # # # # #|", "2 " + "# " * 17 + "|", "tel #######|", "tel # # ## # # # #|"),
        *(
            "o ",
            "o # ",
            "1 o,o-# #,#,# o-o # o o,o|",
            "o #### ###,####|",
            "+# o # o # o # o #|",
            "one ",
            "um ",
            "forty two ",
            "#um ",
            "a dot ",
            "a@b.cd ",
            "a@",
            "AB######C ",
        ),
    ):
        yield f"{pattern!r} repeated", filled(pattern)
    for item in ("1", "[]", "2######", "2#########", '"######"', '"[#####"', '{"a":1}', '"# # # # # # #"'):
        yield f"a JSON list of {item}", f"[{filled(item + ',')}0]"
    keys = count()
    yield "a JSON object of distinct keys", json.dumps({f"k{next(keys):x}": 1 for _ in range(size // 12)})
    yield "a long key over a long list", json.dumps({"k" * (size // 2): [2125550188] * (size // 24)})


def cost(scale):
    for what, text in hard_texts(round(scale * 2**20)):
        started = time.process_time()
        MASKER.attribute("text", text)
        show(what, f"{(time.process_time() - started) * 2**20 / len(text):.2f} CPU-seconds per MiB")
