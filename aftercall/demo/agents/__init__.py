"""The demo's four agents. The businesses, and everything said, are invented."""

from aftercall.demo.agents.billing import BILLING
from aftercall.demo.agents.booking import BOOKING
from aftercall.demo.agents.returns import RETURNS
from aftercall.demo.agents.tables import TABLES

__all__ = ["AGENTS", "BILLING", "BOOKING", "RETURNS", "TABLES"]

AGENTS = (RETURNS, BOOKING, BILLING, TABLES)
