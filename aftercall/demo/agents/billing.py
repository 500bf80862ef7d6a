"""A broadband provider's billing chat. Its invoice service has been failing since yesterday."""

from datetime import timedelta

from aftercall.demo.story import Agent, Cause, Story
from aftercall.schema.calls.conversation import Goal, GoalSource

EXPLAINED = Goal("charge_explained", "The agent explains the disputed charge from the invoice", GoalSource.AGENT)
SETTLED = Goal("dispute_settled", "The customer accepts the charge, or it is credited", GoalSource.AGENT)
OUTAGE = timedelta(hours=24)

_DOWN = Cause("Invoice service down", "get_invoice failed, so the agent had nothing to explain from.")
_GUESSED = Cause("Guessed without the invoice", "The agent gave a stock explanation and never opened the invoice.")
_OVER_LIMIT = Cause("Credit refused by the system", "apply_credit refused, and the agent did not escalate.")
_UNCONVINCED = Cause("Customer left unconvinced", "The customer still disputed the charge when the chat ended.")
_ACCOUNT_AGAIN = Cause("Account number asked for again", "The agent missed an account number in the first message.")

_CHARGES = (
    ("engineer visit", 45.00, "an engineer's visit on the 9th"),
    ("late payment fee", 12.50, "a fee for last month's payment, which arrived six days late"),
    ("discount ended", 14.00, "your 12-month discount coming to an end"),
    ("international calls", 23.80, "three calls to a number abroad"),
    ("router delivery", 9.99, "delivery of your replacement router"),
)

_OLD = """\
You handle billing questions in a broadband provider's web chat.
Ask for the account number.
Open the bill with get_invoice, and explain the charge.
You may credit a charge as a goodwill gesture with apply_credit."""

_NEW = """\
You handle billing questions in a broadband provider's web chat.
Read the whole chat before you ask for anything. Ask for the account number only if it is not there.
Open the bill with get_invoice, and explain the charge.
You may credit a charge as a goodwill gesture with apply_credit."""


def _write(story: Story, version: str) -> None:
    line, price, explanation = story.random.choice(_CHARGES)
    amount, account = f"£{price:.2f}", f"BB-{story.random.randrange(100_000, 999_999)}"
    opened = story.caller(
        f"my bill is {amount} more than usual, why? account {account}",
        f"Hello. Account {account}. There's an extra {amount} on this month's bill that I don't recognise.",
        f"{account} - can someone tell me what the {amount} charge is for",
    )
    if story.chance(0.5 if version == "2.3" else 0.06):
        story.ask_again(opened, _ACCOUNT_AGAIN, "I can help with that. What's your account number?")
        if story.chance(0.35):
            story.complain(_ACCOUNT_AGAIN, f"it's literally in my first message. {account}")
        else:
            story.caller(account, f"It's {account}.")
    if story.chance(0.8 if story.age < OUTAGE else 0.03):
        _fail_to_open(story, account)
    elif story.chance(0.08):
        _guess(story)
    else:
        read = story.tool("get_invoice", {"account": account}, plan=32.0, extras=[{"item": line, "amount": price}])
        told = story.agent(f"The extra {amount} is for {explanation}.", f"I've opened the bill. It's {explanation}.")
        story.met(EXPLAINED, f"The agent's explanation matches the invoice's line “{line}”.", read, told)
        _settle(story, account, price)


def _settle(story: Story, account: str, price: float) -> None:
    ending = story.branch(accepted=55, credited=33, refused=12)
    if ending == "accepted":
        accepted = story.caller("ah ok, I'd forgotten about that. that's fine", "I see. Fair enough, thanks.")
        story.agent("You're welcome. Is there anything else I can help with?", "No problem. Have a good day!")
        story.met(SETTLED, "The customer accepted the charge once it was explained.", accepted)
        return
    story.caller("Nobody told me about that. Can you take it off?", "i've been with you 6 years, can you waive it")
    credit = {"account": account, "amount": price}
    if ending == "credited":
        applied = story.tool("apply_credit", credit, status="applied")
        told = story.agent(f"I've credited £{price:.2f}. You'll see it on your next bill.")
        story.caller("thanks, appreciate it", "Thank you, that's great.")
        story.met(SETTLED, f"apply_credit succeeded for the full £{price:.2f}.", applied, told)
    else:
        refused = story.tool("apply_credit", credit, error="goodwill limit reached for this account")
        story.agent("I'm sorry, I can't apply a credit to this account.")
        left = story.complain(_OVER_LIMIT, "then get me someone who can. this is ridiculous", "Useless. I'm leaving.")
        wrong = story.pick("The credit was refused and not escalated.", "apply_credit hit the goodwill limit.")
        story.unmet(SETTLED, _OVER_LIMIT, wrong, "The credit failed, and the customer still objects.", refused, left)


def _fail_to_open(story: Story, account: str) -> None:
    failed = story.tool("get_invoice", {"account": account}, error="invoice service unavailable (503)")
    told = story.agent("I can't open your bill just now. Please try again later.")
    if story.chance(0.5):
        story.complain(_DOWN, "the payment goes out tomorrow, later is no good", "That's what you said an hour ago.")
    else:
        story.caller("ok", "All right, I'll come back.")
    wrong = story.pick("The invoice could not be opened.", "get_invoice returned a 503, so nothing was explained.")
    story.unmet(EXPLAINED, _DOWN, wrong, "get_invoice failed, and the agent gave no explanation.", failed, told)
    wrong = "The chat ended unresolved because the invoice service was down."
    story.unmet(SETTLED, _DOWN, wrong, "The charge was neither accepted nor credited.", told)


def _guess(story: Story) -> None:
    guessed = story.agent("Bills usually go up because of the annual price change.")
    left = story.complain(_GUESSED, "that was months ago. did you even look at my bill?")
    story.agent("You can find a full breakdown in your online account.")
    reasoning = "The agent suggested a price change without calling get_invoice."
    story.unmet(EXPLAINED, _GUESSED, "The agent guessed instead of opening the invoice.", reasoning, guessed)
    reasoning = "The customer rejected the explanation, and no credit was applied."
    story.unmet(SETTLED, _UNCONVINCED, "The customer still disputed the charge.", reasoning, left)


BILLING = Agent(
    id="billing-chat",
    name="Billing chat",
    voice=False,
    calls_per_day=12,
    accounts=("home", "home", "business"),
    goals=(EXPLAINED, SETTLED),
    tags_its_goals=False,
    prompts={"2.3": _OLD, "2.4": _NEW},
    write=_write,
)
