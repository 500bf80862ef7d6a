"""Prompt versions."""

from aftercall.clickhouse.figures import versions
from aftercall.schema.calls.conversation import MAX_ID_BYTES
from aftercall.schema.errors import Invalid, Mistake
from aftercall.schema.selection import VersionKey
from aftercall.service.checks import checked_text
from aftercall.service.context import Context, batched

_LONGEST_PROMPT = 500_000

load = batched(versions.load)
page = batched(versions.page_by_agent)
prompt_of = batched(versions.prompts)
_churning = batched(versions.churning)


async def hint(context: Context, agent_id: str) -> str | None:
    if not (count := await _churning(context, agent_id)):
        return None
    return (
        f"This agent has about {count:,} different system prompts, so they probably hold per-call text such as a "
        "name or a date. Tag each call with prompt_version:<label> to group them."
    )


async def register(context: Context, agent_id: str, label: str, prompt: str = "") -> VersionKey:
    agent_id = checked_text(agent_id, MAX_ID_BYTES, "input", "agentId")
    key = VersionKey(agent_id, checked_text(label, MAX_ID_BYTES, "input", "label"))
    prompt = checked_text(prompt, _LONGEST_PROMPT, "input", "prompt", required=False)
    known = await load(context, key)
    if known and known.calls and prompt and (await prompt_of(context, key) or prompt).strip() != prompt:
        message = "This version has handled calls with another prompt. Give the new prompt a new label."
        raise Invalid(message, "input", "label", code=Mistake.CONFLICT)
    if prompt or not known:
        await versions.register(context.db, key, prompt)
    context.note(subject_id=key.agent_id, subject_name=key.label)
    return key
