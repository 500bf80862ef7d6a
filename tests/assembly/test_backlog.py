from hypothesis import given
from hypothesis import strategies as st

from aftercall.analyzer.assembly.backlog import Backlog


def test_senders_are_looked_up_only_when_calls_must_wait():
    backlog = Backlog()
    for id in "abc":
        backlog.add(id, 10)

    assert backlog.needing_senders(3, 30) == []
    assert backlog.needing_senders(2, 30) == backlog.needing_senders(3, 29) == ["a", "b", "c"]
    assert (backlog.take(3, 15), backlog.take(3, 15)) == (["a", "b"], ["c"])


@given(st.lists(st.sampled_from("xyz"), max_size=30), st.integers(1, 5))
def test_each_sender_is_served_in_order_and_none_twice_while_another_waits(senders, batch):
    backlog, taken = Backlog(), []
    ids = [f"{sender}{senders[:index].count(sender):02}" for index, sender in enumerate(senders)]
    for id in ids * 2:
        backlog.add(id, 1)
    backlog.sort({id: id[0] for id in ids})

    while backlog:
        taken += backlog.take(batch, 100)

    assert sorted(taken) == sorted(ids)
    assert [id[1:] for id in taken] == sorted(id[1:] for id in ids)
