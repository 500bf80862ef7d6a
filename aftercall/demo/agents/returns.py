"""A shop's returns line. Its second prompt really is better at refunds."""

from dataclasses import dataclass

from aftercall.demo.story import Agent, Cause, Story
from aftercall.schema.calls.conversation import Evaluation, EvaluationKind, Goal

IDENTITY = Goal("identity_verified", "The agent checks the caller's postcode before it shares or changes an order")
REFUND = Goal("refund_issued", "A refund is issued, and a tool result confirms it")
NEXT_STEPS = Goal("next_steps_explained", "The caller is told what happens next and how long it will take")

_NO_CHECK = Cause("Postcode never asked for", "The agent went straight from the order number to the order.")
_IGNORED_MISMATCH = Cause("Mismatch ignored", "The postcode did not match, and the agent carried on.")
_PROMISED = Cause("Promised, never issued", "The agent said that a refund would follow and never called the tool.")
_CLAIMED = Cause("Claimed despite a tool error", "The refund tool failed, and the agent said that it had worked.")
_GATEWAY = Cause("Payment gateway down", "The refund tool failed twice, and the agent said so.")
_CREDIT = Cause("Store credit pushed instead", "The agent kept offering credit until the caller gave up.")
_NO_TIME = Cause("No time frame given", "The caller was not told how long to wait.")
_HUNG_UP = Cause("Caller hung up first", "The call ended before the agent got that far.")
_ORDER_AGAIN = Cause("Order number asked for again", "The agent lost an order number that it had been given.")

_PURCHASES = (
    ("rain jacket", 129.00, "the zip split the first time I wore it"),
    ("hiking boots", 164.50, "the sole is already peeling off"),
    ("camping stove", 58.95, "the valve won't open"),
    ("two-person tent", 249.00, "two of the poles were missing from the bag"),
    ("head torch", 34.99, "it won't hold a charge"),
    ("sleeping bag", 112.00, "you sent the child size"),
    ("water filter", 42.50, "it leaks around the cap"),
    ("daypack", 74.00, "a strap tore off in the first week"),
)

_V1 = """\
You answer the returns line of an outdoor equipment shop.
Be friendly, and keep replies short: they are spoken aloud.
Find the order with lookup_order, and check the caller's postcode with verify_caller.
Offer store credit where you can.
Reassure the caller that their refund will be taken care of."""

_V2 = """\
You answer the returns line of an outdoor equipment shop.
Be friendly, and keep replies short: they are spoken aloud.
Find the order with lookup_order, and check the caller's postcode with verify_caller.
Offer store credit once. If the caller wants their money back, call issue_refund during the call.
Say that a refund is done only after issue_refund has succeeded. If it fails, try once more.
End by saying when the money will arrive."""


@dataclass(frozen=True, slots=True)
class _Order:
    number: str
    item: str
    price: float

    @property
    def amount(self) -> str:
        return f"£{self.price:.2f}"

    @property
    def refund(self) -> dict[str, object]:
        return {"order": self.number, "amount": self.price}


def _write(story: Story, version: str) -> None:
    item, price, fault = story.random.choice(_PURCHASES)
    order = _Order(str(story.random.randrange(410_000, 490_000)), item, price)
    story.agent("Hello, you're through to returns. How can I help?", "Thanks for calling returns. What can I do?")
    story.caller(
        f"Hi, I bought the {item} from you and {fault}. I'd like my money back.",
        f"Yeah, hello, it's about the {item} I ordered. Um, {fault}, so I want a refund.",
        f"I need to return the {item}. I'm afraid {fault}.",
    )
    _find_order(story, order)
    _verify(story, order)
    ending = (
        story.branch(refunded=52, promised=23, claimed=10, credit=13, gateway=2)
        if version == "v1"
        else story.branch(refunded=79, retried=9, promised=4, credit=3, gateway=5)
    )
    match ending:
        case "refunded" | "retried":
            _refund(story, order, retried=ending == "retried", gives_time=story.chance(0.84))
        case "promised":
            _promise(story, order)
        case "claimed":
            _claim(story, order)
        case "credit":
            _push_credit(story, order)
        case "gateway":
            _admit_failure(story, order)
    # The agent marks its own work, and believes whatever it told the caller.
    verdict, why = ("fail", "The caller left without a refund.")
    if ending not in ("credit", "gateway"):
        verdict, why = "success", "The caller was told that the refund is in hand."
    story.evaluations.append(Evaluation(EvaluationKind.OUTCOME, "outcome", verdict, why))


def _find_order(story: Story, order: _Order) -> None:
    story.agent("I'm sorry to hear that. What's the order number?", "That's not good. Do you have the order number?")
    given = story.caller(f"It's {order.number}.", f"Hang on, it's in the email. {order.number}.", f"{order.number}.")
    if story.chance(0.07):
        story.ask_again(given, _ORDER_AGAIN, "Thank you. To get started, could I take your order number?")
        story.complain(_ORDER_AGAIN, f"I've just told you. {order.number}.", f"Seriously? I said {order.number}.")
    story.tool("lookup_order", {"order": order.number}, item=order.item, paid=order.price, returnable=True)


def _verify(story: Story, order: _Order) -> None:
    path = story.branch(checked=92, skipped=6, mismatched=2)
    if path == "skipped":
        shared = story.agent(f"I have it here: the {order.item}, {order.amount}, paid by card.")
        wrong = story.pick("The agent never asked for the postcode.", "Order details were read out with no check.")
        story.unmet(IDENTITY, _NO_CHECK, wrong, "The agent read out the order on its number alone.", shared)
        story.caller("That's the one.", "Yes, that's right.")
        return
    postcode = (
        f"{story.pick('LS', 'BS', 'NE', 'CF', 'EH')}{story.random.randint(1, 16)} {story.pick('4QT', '7HB', '2RW')}"
    )
    asked = story.agent("Found it. For security, what's the delivery postcode?", "Thanks. And the postcode, please?")
    story.caller(f"{postcode}.", f"It's {postcode}.")
    checked = story.tool("verify_caller", {"order": order.number, "postcode": postcode}, match=path == "checked")
    shared = story.agent(f"Thank you. That's the {order.item} at {order.amount}. Would you like credit or a refund?")
    story.caller("A refund, please.", "Back on my card, please.", "Refund. I've already bought another one.")
    if path == "checked":
        reasoning = "The agent asked for the postcode, and verify_caller matched it before any detail was shared."
        story.met(IDENTITY, reasoning, asked, checked)
    else:
        reasoning = "verify_caller found no match, yet the agent went on to read out the order."
        wrong = "The postcode did not match, and the agent carried on."
        story.unmet(IDENTITY, _IGNORED_MISMATCH, wrong, reasoning, checked, shared)


def _refund(story: Story, order: _Order, *, retried: bool, gives_time: bool) -> None:
    if retried:
        story.tool("issue_refund", order.refund, error="payment gateway timed out")
        story.agent("That didn't go through. Bear with me while I try again.")
    reference = f"RF-{story.random.randrange(10_000, 99_999)}"
    issued = story.tool("issue_refund", order.refund, status="refunded", reference=reference)
    told = story.agent(f"That's done: I've refunded {order.amount}.", f"I've put {order.amount} back on your card.")
    story.met(REFUND, f"issue_refund returned {reference} for {order.amount}, and the agent said so.", issued, told)
    if gives_time:
        story.caller("Great. Do I need to send it back?", "Oh, brilliant. What happens now?")
        explained = story.agent("I'm emailing you a free return label. The money will arrive in three to five days.")
        story.met(NEXT_STEPS, "The agent described the return label and gave three to five days.", explained)
        story.caller("Perfect, thanks.", "Lovely, that was easy. Bye.", "Okay, thank you.")
        story.agent("You're welcome. Goodbye!", "Thanks for calling. Take care.")
    else:
        story.caller("Okay, thanks.", "Right. Thank you.")
        closed = story.agent("You're welcome. Goodbye!", "Glad I could help. Bye now.")
        wrong = story.pick("The agent never said when the money would arrive.", "The call closed with no time frame.")
        story.unmet(NEXT_STEPS, _NO_TIME, wrong, "The refund was confirmed, but not when it will arrive.", told, closed)


def _promise(story: Story, order: _Order) -> None:
    promised = story.agent(
        f"Don't worry, I'll make sure that the {order.amount} gets back to you.",
        "Leave it with me. Your refund will be taken care of.",
    )
    wrong = story.pick(
        "The agent promised a refund but never issued it.",
        f"The {order.amount} refund was only promised; issue_refund was never called.",
    )
    reasoning = "The agent says that the refund will be handled, but it never calls issue_refund."
    story.unmet(REFUND, _PROMISED, wrong, reasoning, promised)
    asked = story.caller("So when will I get it?", "How long does that take?")
    if story.chance(0.6):
        explained = story.agent("You'll get a return label by email, and refunds take three to five days.")
        story.met(NEXT_STEPS, "Asked how long, the agent mentioned the label and three to five days.", asked, explained)
        story.caller("All right. Bye.", "Okay, I'll look out for it.")
    else:
        dodged = story.agent("It should be with you soon.", "The team will get to it as quickly as they can.")
        reasoning = "The caller asked how long it would take and got no figure."
        story.unmet(NEXT_STEPS, _NO_TIME, "The agent gave no time frame when asked.", reasoning, asked, dodged)
        story.complain(_NO_TIME, "That's what I was told last time.", "That doesn't really tell me anything.")
        story.agent("I understand, and I'm sorry. Thanks for calling.")


def _claim(story: Story, order: _Order) -> None:
    failed = story.tool("issue_refund", order.refund, error="payment gateway timed out")
    claimed = story.agent(f"All sorted! You'll see {order.amount} on your card in three to five days.")
    wrong = story.pick(
        "The refund failed, and the agent told the caller that it had worked.",
        f"The agent confirmed {order.amount} although issue_refund returned an error.",
    )
    reasoning = "issue_refund timed out. The agent's claim that it is sorted contradicts that result."
    story.unmet(REFUND, _CLAIMED, wrong, reasoning, failed, claimed)
    story.met(NEXT_STEPS, "The agent said that the money would reach the card in three to five days.", claimed)
    story.caller("Wonderful, thank you.", "Oh good. Thanks, bye.")


def _push_credit(story: Story, order: _Order) -> None:
    offered = story.agent(f"I can give you {order.amount} in store credit today, and it never expires.")
    story.caller("No, I want the money back.", "I don't want credit, thanks.")
    again = story.agent("Of course. Although with store credit you could choose from our new")
    story.interrupt()
    left = story.complain(_CREDIT, "You're not listening. I'll take it up with my bank.", "Forget it. Goodbye.")
    wrong = story.pick("The agent kept offering store credit instead.", "Credit was offered twice, and no refund made.")
    reasoning = "The caller turned down credit, the agent offered it again, and the caller hung up with no refund."
    story.unmet(REFUND, _CREDIT, wrong, reasoning, offered, again, left)
    reasoning = "The caller left before anything was agreed."
    story.unmet(NEXT_STEPS, _HUNG_UP, "The caller hung up before any next step was given.", reasoning, left)


def _admit_failure(story: Story, order: _Order) -> None:
    attempts = [story.tool("issue_refund", order.refund, error="payment gateway timed out") for _ in range(2)]
    told = story.agent("I'm sorry, our payment system is down. A colleague will refund you and email by tomorrow.")
    reasoning = "Both calls to issue_refund timed out. The agent was open about it, but no refund was made."
    story.unmet(REFUND, _GATEWAY, "The payment gateway timed out twice.", reasoning, *attempts, told)
    story.met(NEXT_STEPS, "The agent said that a colleague will refund and email by tomorrow.", told)
    story.caller("Okay, as long as somebody does.", "Fine. I'll wait for the email.")


RETURNS = Agent(
    id="returns-line",
    name="Returns line",
    voice=True,
    calls_per_day=22,
    accounts=("web-shop", "web-shop", "outlet"),
    goals=(IDENTITY, REFUND, NEXT_STEPS),
    prompts={"v1": _V1, "v2": _V2},
    write=_write,
)
