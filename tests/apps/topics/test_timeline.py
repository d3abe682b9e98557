"""Topics over time."""

import random
from datetime import date

from skipthought.apps.topics.timeline import timeline_of


def timeline(months, *others):
    """`months` has how many texts of the topics 0 and 1 each month of 2024 has."""
    rows = [
        (date(2024, month, 15), topic)
        for month, counts in months.items()
        for topic, count in enumerate(counts)
        for _ in range(count)
    ]
    return timeline_of(*zip(*rows, *others), 2)


def test_an_empty_month_is_kept_and_what_is_left_out_is_counted():
    others = [(None, 0), (None, 1), (None, None), (date(1024, 1, 1), 0), (date(2024, 1, 1), None)]
    found = timeline({1: (30, 30), 2: (30, 30), 5: (30, 30)}, *others)
    assert found.names == ["Jan 2024", "Feb 2024", "Mar 2024", "Apr 2024", "May 2024"]
    assert found.totals == [60, 60, 0, 0, 60]
    assert (found.undated, found.remote) == (2, 1)


def test_dates_that_are_only_years_are_shown_by_year():
    dates = [date(2020 + row % 3, 1, 1) for row in range(3000)]
    assert timeline_of(dates, [0] * 3000, 1).names == ["2020", "2021", "2022"]


def test_a_thin_last_month_is_no_surge_but_a_full_one_is():
    usual = dict.fromkeys(range(1, 6), (10, 90))
    found = timeline({**usual, 6: (5, 0)})
    assert found.totals[-1] == 5 < found.thin and not found.changes
    changes = timeline({**usual, 6: (40, 60)}).changes
    assert sorted(changes) == [(0, 5, 0.1, 0.4), (1, 5, 0.9, 0.6)]


def test_chance_is_rarely_called_a_change():
    chance = random.Random(0)
    dates = [date(2024, 1 + row % 12, 1) for row in range(600)]
    piles = ([chance.randrange(4) for _ in dates] for _ in range(20))
    assert sum(bool(timeline_of(dates, topics, 4).changes) for topics in piles) <= 2
