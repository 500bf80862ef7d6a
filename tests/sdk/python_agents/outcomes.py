"""Declares a goal with a condition, and sends two outcomes and a bad one."""

import json
from datetime import UTC, datetime

from aftercall_sdk import Goal, call_tags, send_outcome

send_outcome("call-1", "booked", True)
send_outcome("call-1", "booked", False, at=datetime(2020, 1, 1, tzinfo=UTC))
try:
    send_outcome("call-1", "", 1)
except ValueError as error:
    print(json.dumps([call_tags(agent_id="support", goals=[Goal("refund", "Done", when="Asked for")]), str(error)]))
