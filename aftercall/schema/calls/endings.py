"""Why a call ended, in the same few words for every client."""

import re
from enum import StrEnum
from functools import lru_cache


class EndReason(StrEnum):
    CALLER_HUNG_UP = "CALLER_HUNG_UP"
    AGENT_HUNG_UP = "AGENT_HUNG_UP"
    TRANSFERRED = "TRANSFERRED"
    NOT_REACHED = "NOT_REACHED"
    TIMED_OUT = "TIMED_OUT"
    ERROR = "ERROR"
    UNKNOWN = "UNKNOWN"


# The words of LiveKit, Vapi, Retell, ElevenLabs and Twilio, and those that people write. The first match wins.
_WORDS = {
    EndReason.NOT_REACHED: (
        "not_reached|no_?answer|unanswered|busy|voice_?mail|answering_machine|customer_(did_not_answer|busy)"
        "|.*failed_to_connect.*|.*outbound_sip_.*|sip_outbound_.*|.*misdialed|vonage_rejected|dial_.*"
        "|(voicemail|ivr)_reached|invalid_destination|user_declined|marked_as_spam|network_blocked"
        "|telephony_provider_.*|sip_routing_error|error_user_not_joined|registered_call_timeout"
        "|voicemail_detect(ed|ion_tool_was_called)"
    ),
    EndReason.TRANSFERRED: (
        "(call_)?(transfer|transferred|forwarded)|assistant_forwarded_call|.*hook_executed_transfer"
        "|.*returned_forwarding_phone_number|transfer_bridged|(call_was_)?transferred_.*|call_was_transferred"
    ),
    EndReason.CALLER_HUNG_UP: (
        "(caller|user|customer)_(hung_?up|hang_?up)|participant_disconnected|customer_ended_call.*|.*caller_hungup.*"
        "|call_ended_by_remote_party|client_disconnected(_1000)?"
    ),
    # LiveKit's `user_initiated` is about its own user: the application closed the session.
    EndReason.AGENT_HUNG_UP: (
        "(agent|assistant|bot)_(hung_?up|hang_?up)|user_initiated|task_completed|assistant_ended_call.*"
        "|assistant_said_end_call_phrase|end_call_tool_was_called"
    ),
    EndReason.TIMED_OUT: (
        "((silence|idle)_)?(timed_out|timeout)|exceeded_max_duration|inactivity|max_duration_reached"
        "|.*exceeded_maximum_duration|.*seconds_of_silence"
    ),
    EndReason.ERROR: (
        ".*error.*|.*failed.*|assistant_not_.*|assistant_request_.*|assistant_join_timed_out|worker_shutdown"
        "|.*closed_websocket|.*concurrency.*|no_valid_payment|credit_exhausted|budget_reached"
    ),
}
_LONGEST_WORD = 500


def end_reason_of(*clients_words: str) -> EndReason:
    """By the first of them that we know. Letter case and punctuation do not matter."""
    for word in clients_words:
        if word and (reason := _meaning(word[:_LONGEST_WORD])):
            return reason
    return EndReason.UNKNOWN


@lru_cache(maxsize=256)
def _meaning(word: str) -> EndReason | None:
    return next((reason for reason, words in _WORDS.items() if re.fullmatch(words, _plain(word))), None)


def parse_end_reason(typed: object) -> EndReason:
    """One of our own names, in any letter case. Raises `ValueError`."""
    if (name := _plain(str(typed)).upper()) not in EndReason.__members__:
        raise ValueError(f"Should be one of {', '.join(EndReason).lower()}")
    return EndReason(name)


def _plain(word: str) -> str:
    return re.sub("[^a-z0-9]+", "_", word.lower()).strip("_")
