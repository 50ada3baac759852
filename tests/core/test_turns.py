import threading

from sparksql.core import turns
from sparksql.core.turns import Turns


def holders(tickets):
    return [number for number, ticket in enumerate(tickets) if ticket.is_set()]


def test_as_many_run_as_there_are_cores_and_the_rest_follow_in_order(monkeypatch):
    monkeypatch.setattr(turns, "_LAPSE_SECONDS", 3600)
    line, tickets = Turns(2), [threading.Event() for _ in range(4)]
    for ticket in tickets:
        line.queue_up(ticket)
    assert holders(tickets) == [0, 1]
    line.queue_up(tickets[0])
    assert holders(tickets) == [1, 2]
    line.leave(tickets[3])
    line.leave(tickets[1])
    assert tickets[0].is_set() and not tickets[3].is_set()


def test_a_turn_lapses_so_that_a_blocked_holder_stops_nobody(monkeypatch):
    monkeypatch.setattr(turns, "_LAPSE_SECONDS", -1)
    line, tickets = Turns(1), [threading.Event() for _ in range(2)]
    for ticket in tickets:
        line.queue_up(ticket)
    assert holders(tickets) == [0, 1]
