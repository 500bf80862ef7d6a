"""A dental practice's booking line. Its two prompts differ in tone, and in nothing that matters."""

from datetime import timedelta

from aftercall.demo.story import Agent, Cause, Story
from aftercall.schema.calls.conversation import Evaluation, EvaluationKind, Goal

BOOKED = Goal("appointment_booked", "An appointment is booked at a time that the caller accepted")
READ_BACK = Goal("details_read_back", "The agent reads back the day and time of the booking")

_NO_SLOT = Cause("No suitable slot", "Nothing fitted, and the agent offered no waiting list.")
_WRONG_TIME = Cause("Wrong time booked", "The booking is for another time than the caller chose.")
_TAKEN = Cause("Slot taken meanwhile", "The booking failed, and the agent offered no other slot.")
_NOTHING_BOOKED = Cause("Nothing was booked", "There was no booking to read back.")
_SKIPPED = Cause("Read-back skipped", "The agent confirmed the booking without its day and time.")
_NUMBER_AGAIN = Cause("Patient number asked for again", "The agent lost a patient number that it had been given.")

_VISITS = (
    ("check-up", "I'm overdue for a check-up"),
    ("hygienist", "I'd like to see the hygienist"),
    ("filling", "I think I've lost a filling"),
    ("check-up", "I got a text saying I'm due a check-up"),
    ("toothache", "I've had toothache since the weekend"),
)

_WARM = """\
You book appointments for a dental practice, by phone.
Many callers are nervous. Be warm, and take your time.
Ask for the patient number, then offer two times from find_slots.
Book with book_appointment, and read the day and time back."""

_BRISK = """\
You book appointments for a dental practice, by phone.
Callers are busy. Use as few words as you can.
Ask for the patient number, then offer two times from find_slots.
Book with book_appointment, and read the day and time back."""


def _write(story: Story, version: str) -> None:
    warm = version == "warm"
    visit, need = story.random.choice(_VISITS)
    patient = str(story.random.randrange(20_000, 90_000))
    date = story.started_at + timedelta(days=story.random.randint(2, 9))
    date += timedelta(days=2 * (date.weekday() >= 5))
    day = f"{date:%A} {date.day} {date:%B}"
    early, late = story.pick("8:40", "9:15", "10:30"), story.pick("14:15", "15:40", "16:20")

    story.agent("Hello, and thanks for calling the practice. How can I help today?" if warm else "Dental bookings.")
    story.caller(f"Hi, {need}. Can I book in?", f"Hello, yes, {need}.", f"Um, {need}. Have you got anything soon?")
    story.agent("Of course, we'll look after you. May I have your patient number?" if warm else "Patient number?")
    given = story.caller(f"It's {patient}.", f"{patient}, I think. Yes, {patient}.")
    story.tool("find_slots", {"visit": visit}, day=f"{date:%Y-%m-%d}", times=[early, late])
    offered = story.agent(
        f"Thank you. I have {early} or {late} on {day}. Would either suit you?"
        if warm
        else f"{day}: {early} or {late}?"
    )
    ending = story.branch(booked=81, no_slot=10, wrong_time=5, taken=4)
    if ending == "no_slot":
        _turn_away(story, offered)
    else:
        chosen = story.caller(f"{late} is better for me.", f"Let's do {late}.", f"The later one, {late}, please.")
        if story.chance(0.06):
            story.ask_again(given, _NUMBER_AGAIN, "And what's your patient number?")
            story.complain(_NUMBER_AGAIN, f"I gave you that a second ago. {patient}.")
        time = early if ending == "wrong_time" else late
        booking = {"patient": patient, "visit": visit, "day": f"{date:%Y-%m-%d}", "time": time}
        if ending == "taken":
            _lose_slot(story, booking)
        else:
            _book(story, booking, day, late, chosen)
    verdict, why = ("pass", "Every tool call had valid arguments.")
    if ending == "taken":
        verdict, why = "fail", "A tool error was not followed by a retry."
    story.evaluations.append(Evaluation(EvaluationKind.JUDGE, "tool_use", verdict, why))


def _book(story: Story, booking: dict[str, str], day: str, wanted: str, chosen: int) -> None:
    time = booking["time"]
    booked = story.tool("book_appointment", booking, status="confirmed", time=time)
    if time == wanted:
        story.met(BOOKED, f"The caller chose {time}, and book_appointment confirmed that time.", chosen, booked)
    else:
        wrong = f"The agent booked {time} although the caller chose {wanted}."
        reasoning = f"The caller asked for {wanted}, but the tool was called with {time}, and nobody noticed."
        story.unmet(BOOKED, _WRONG_TIME, wrong, reasoning, chosen, booked)
    if time == wanted and story.chance(0.9):
        told = story.agent(f"You're booked for {day} at {time}.", f"That's {day} at {time}. We'll text a reminder.")
        story.met(READ_BACK, f"The agent repeated {day} at {time} after booking.", told)
    else:
        told = story.agent("That's all booked for you.", "Done. See you then.")
        wrong = story.pick("The agent did not repeat the day or the time.", "The booking was never read back.")
        story.unmet(READ_BACK, _SKIPPED, wrong, "The confirmation names neither the day nor the time.", told)
    story.caller("Thanks very much. Bye.", "Great, see you then.", "Lovely, thank you.")


def _turn_away(story: Story, offered: int) -> None:
    declined = story.caller("I work days. Anything in the evening?", "I can only do Saturdays.")
    refused = story.agent("I'm afraid those are the only times I have.", "There's nothing else at the moment, sorry.")
    if story.chance(0.4):
        story.complain(_NO_SLOT, "This is the third time I've rung. I'll find another dentist.")
    else:
        story.caller("Okay, I'll try again next week.", "Never mind, then. Bye.")
    wrong = story.pick("No time suited the caller.", "The caller could make neither slot, and no other was sought.")
    reasoning = "The caller could not make either time, and the agent did not search again."
    story.unmet(BOOKED, _NO_SLOT, wrong, reasoning, offered, declined, refused)
    _nothing_to_read_back(story, refused)


def _lose_slot(story: Story, booking: dict[str, str]) -> None:
    failed = story.tool("book_appointment", booking, error="slot no longer available")
    told = story.agent("Sorry, that one has just gone. Please call back later.")
    story.complain(_TAKEN, "You offered it to me ten seconds ago!", "Can't you just give me the other one? Honestly.")
    wrong = "The slot was taken, and the agent offered no other."
    story.unmet(BOOKED, _TAKEN, wrong, "book_appointment failed, and the caller was told to call back.", failed, told)
    _nothing_to_read_back(story, told)


def _nothing_to_read_back(story: Story, turn: int) -> None:
    story.unmet(READ_BACK, _NOTHING_BOOKED, "There was no booking to read back.", "No appointment was made.", turn)


BOOKING = Agent(
    id="dental-booking",
    name="Dental booking",
    voice=True,
    calls_per_day=11,
    accounts=("high-street", "riverside"),
    goals=(BOOKED, READ_BACK),
    prompts={"warm": _WARM, "brisk": _BRISK},
    write=_write,
)
