"""Tells from the words around a number what it is. Digits alone cannot tell a phone number from an order number."""

import re
from typing import Literal

Cue = Literal["CARD", "PHONE", "ID", "reference", "quantity", ""]
PERSONAL, NOT_PERSONAL = ("CARD", "PHONE", "ID"), ("reference", "quantity")
REACH = 80
"""How many characters before a number are read."""

_WORD = re.compile(r"[a-z]+|[$£€]")
_CUE_WORDS: dict[Cue, str] = {
    "CARD": "card cards visa mastercard amex debit credit pan cc",
    "PHONE": "phone phones telephone tel mobile cell cellphone landline fax callback whatsapp msisdn",
    "ID": "ssn social sin national aadhaar aadhar cpf tax taxid",
    "reference": """account order orders tracking invoice invoices confirmation reference ref booking reservation ticket
        tickets case claim policy serial sku isbn imei barcode upc ean part model item items product shipment parcel
        package transaction receipt code codes version build zip job quote voucher coupon meter permit prescription
        timestamp epoch rma certificate waybill fedex ups usps dhl span trace""",
    "quantity": """$ £ € between cost costs price prices priced total amount balance budget range ranges ranging
        salary revenue pay pays rent fee fees rate rates about around roughly approximately open opens hours slots
        times departures flights flight rooms room gates seats sizes size pages page years year scores score readings
        values options routes buses trains platforms lines floors units ages quantities count bytes tokens duration
        ms ns population lottery winning bills bids payments charges quotes channels storage cents numbered
        dimensions measurements weights results counts totals amounts plans tiers packages stores highways""",
}
# "Thanks for calling" says nothing of a number later in the sentence.
_VERBS = {"call", "caller", "called", "calling", "ring", "dial", "text", "reach", "reached", "contact"}
_CUES: dict[str, Cue] = {word: cue for cue, words in _CUE_WORDS.items() for word in words.split()}
_CUES.update(dict.fromkeys(_VERBS, "PHONE"))
# These may stand between a number and the word that names it.
_LINKING_WORDS = """number numbers no num id ids is are was were s it that the a an at of from for be will would
    reads um uh er okay so yes your my our me us her him them you on back
    come comes came run runs leave shows in usually only just available now today daily"""
_LINKS = frozenset(_LINKING_WORDS.split())
_UNIT = re.compile(
    r" ?(?:[%€]|(?:dollars|bucks|pounds|euros|rupees|cents|usd|gbp|eur|percent|points|miles|km|meters|metres|feet"
    r"|square|sq|kg|lbs|grams|mg|ml|calories|watts|rpm|hours|hrs|minutes|seconds|days|years|people|guests|employees"
    r"|bytes|tokens|units|items|words|per|daily|a (?:day|night|week|month|year))\b)"
)


def cue_in(before: str) -> Cue:
    """The last cue. One for something personal counts from afar, and any other must name the number itself."""
    names_it = True
    for word in reversed(_WORD.findall(before.replace("area code", "phone"))):
        cue = _CUES.get(word)
        if cue and (names_it or (cue in PERSONAL and word not in _VERBS)):
            return cue
        names_it = names_it and word in _LINKS
    return "reference" if before.endswith("#") else ""


def has_unit(text: str, end: int) -> bool:
    return bool(_UNIT.match(text, end))
