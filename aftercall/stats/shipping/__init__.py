"""One planned look at a candidate's test calls beside a baseline's.

docs/reference/statistics.md explains the method.
"""

from aftercall.stats.shipping.findings import Finding, look
from aftercall.stats.shipping.groups import Group

__all__ = ["Finding", "Group", "look"]
