"""The demo's three agents. The businesses, and everything said, are invented."""

from aftercall.demo.agents.billing import BILLING
from aftercall.demo.agents.booking import BOOKING
from aftercall.demo.agents.returns import RETURNS

__all__ = ["AGENTS", "BILLING", "BOOKING", "RETURNS"]

AGENTS = (RETURNS, BOOKING, BILLING)
