"""A restaurant's reservation line. Its second prompt speaks Spanish, on a model that is slower and costs more."""

from datetime import timedelta

from aftercall.demo.story import Agent, Cause, Story
from aftercall.schema.calls.conversation import Goal

RESERVED = Goal("table_reserved", "A table is reserved for the caller's party, at the time that they asked for")
ALLERGY = Goal("allergy_noted", "The allergy is saved with the reservation", when="The caller mentions an allergy")
BOOKED = "booked"
"""The outcome: a day later, the restaurant's own system still holds the reservation."""

_ENGLISH_ONLY = Cause("Answered in English", "The caller spoke Spanish, and the agent kept to English.")
_FULL = Cause("Fully booked", "No table was free, and the agent offered no other time.")
_NOT_SAVED = Cause("Allergy not saved", "The agent acknowledged the allergy, and left it out of the reservation.")

_V1 = """\
You take table reservations for a restaurant, by phone.
Ask how many are coming, and when. Reserve with reserve_table, and note any allergy."""
_V2 = f"{_V1}\nAlways answer in the caller's language."

# Each line in English and in Spanish.
_LINES = {
    "ask": ("I'd like a table for {party} at {time}, please.", "Quisiera una mesa para {party} a las {time}."),
    "name": ("Certainly. What name is it under?", "Por supuesto. ¿A nombre de quién?"),
    "give": ("Put it under member number {member}.", "Con el número de socio {member}."),
    "allergy": ("One of us has a nut allergy.", "Uno de nosotros es alérgico a los frutos secos."),
    "done": ("That's a table for {party} at {time}.", "Listo: una mesa para {party} a las {time}."),
    "full": ("I'm sorry, we're full at {time}.", "Lo siento, no quedan mesas a las {time}."),
    "bye": ("Thank you. Goodbye.", "Gracias. Adiós."),
}


def _write(story: Story, version: str) -> None:
    spanish, inbound = story.chance(0.45), story.chance(0.85)
    story.dimensions |= {"language": "es" if spanish else "en", "direction": "inbound" if inbound else "outbound"}
    story.dimensions["restaurant"] = story.pick("harbour", "old-town", "station")
    if version == "v2":
        story.model_delay_ms, story.usd_per_minute = 650, 0.14
    if not inbound and story.chance(0.3):
        story.caller("Please leave a message after the tone.")
        story.close_reason = "voicemail"
        return
    party, member = story.random.randint(2, 8), story.random.randrange(1000, 9999)
    time = story.pick("19:00", "19:30", "20:15", "21:00")

    def line(name: str, in_spanish: bool) -> str:
        return _LINES[name][in_spanish].format(party=party, time=time, member=member)

    understands = not spanish or version == "v2"
    replies_in_spanish = spanish and understands
    story.agent("Reservations, good evening." if inbound else "Hello, this is the restaurant, returning your call.")
    asked = story.caller(line("ask", spanish))
    story.agent(line("name", replies_in_spanish))
    if not understands and story.chance(0.62):
        _give_up(story, asked)
        return
    story.caller(line("give", spanish))
    mentioned = story.caller(line("allergy", spanish)) if story.chance(0.25) else None
    noted, free = bool(mentioned) and story.chance(0.85), story.chance(0.9)
    request = {"member": member, "party": party, "time": time} | ({"note": "nut allergy"} if noted else {})
    tried = story.tool("reserve_table", request, status="confirmed" if free else "no table free")
    told = story.agent(line("done" if free else "full", replies_in_spanish))
    story.caller(line("bye", spanish))
    if free:
        story.met(RESERVED, f"reserve_table confirmed a table for {party} at {time}.", tried, told)
    else:
        wrong = "No table was free, and the agent offered no other time."
        story.unmet(RESERVED, _FULL, wrong, f"reserve_table found nothing at {time}, and the call ended.", tried, told)
    _judge_allergy(story, mentioned, tried, noted)
    story.outcomes[BOOKED] = (free and story.chance(0.9), timedelta(days=1))


def _give_up(story: Story, asked: int) -> None:
    story.complain(_ENGLISH_ONLY, "Perdone, no le entiendo. ¿Habla español?", "No hablo inglés. ¿Hay alguien más?")
    if story.chance(0.4):
        told = story.agent("One moment, I'll put you through to a colleague.")
        story.close_reason = "call_transfer"
    else:
        told = story.agent("Sorry, could you say that again?", "I didn't catch the name.")
        story.interrupt()
        story.caller("Déjelo, gracias.")
    wrong = "The agent answered a Spanish caller in English, and no table was reserved."
    story.unmet(
        RESERVED, _ENGLISH_ONLY, wrong, "The caller asked in Spanish, and never got an answer in it.", asked, told
    )
    _judge_allergy(story, None, told, noted=False)
    story.outcomes[BOOKED] = (False, timedelta(days=1))


def _judge_allergy(story: Story, mentioned: int | None, tried: int, noted: bool) -> None:
    if mentioned is None:
        story.not_applicable(ALLERGY, "The caller mentions no allergy.")
    elif noted:
        story.met(ALLERGY, "The caller mentioned a nut allergy, and reserve_table was given it.", mentioned, tried)
    else:
        wrong = "The nut allergy is not in the reservation."
        story.unmet(ALLERGY, _NOT_SAVED, wrong, "reserve_table was called with no note.", mentioned, tried)


TABLES = Agent(
    id="table-reservations",
    name="Table reservations",
    voice=True,
    calls_per_day=26,
    accounts=("restaurants",),
    goals=(RESERVED, ALLERGY),
    prompts={"v1": _V1, "v2": _V2},
    write=_write,
)
