"""Posts one message to the channel of TEST_SLACK_WEBHOOK_URL."""

import os

from tests.service.receiver import try_webhook
from tests.support.api import mutate


def test_slack_takes_an_alerts_webhook(serve):
    """Look at the channel too: the name must show as it is typed here, and must notify nobody."""
    server = serve()
    rule = {"name": "aftercall's live test <!channel> & “more”", "below": 0.8, "windowMinutes": 60, "minCalls": 1}
    rule["webhookUrl"] = os.environ["TEST_SLACK_WEBHOOK_URL"]

    test = try_webhook(server, mutate(server, "alertCreate", "alert { id }", input=rule)["id"])

    assert test["error"] is None
    assert test["deliveredAt"]
