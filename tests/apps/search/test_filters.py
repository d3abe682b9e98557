"""Filters compare dates as dates and amounts as numbers, and refuse what they cannot compare."""

import json

import pytest

import skipthought
from skipthought import UserError
from tests import toy
from tests.apps.search.test_index import MODEL

US = ["12/31/2019", "01/15/2024", "02/03/2020"]
PRICES = ["1,200", "15.50", "900"]
INSTANTS = [f"2024-01-01T10:00:00{fraction}Z" for fraction in ("", ".250", ".250000001")]
OPEN_ENDED = ["9999-12-31T23:59:59Z", "2024-01-01T00:00Z", "0001-01-01T00:00Z", "0000-00-00"]
SENDERS = ["Sales <Sales@example.org>", "presales@example.org, b@other.example"]


def kept(folder, values, where):
    rows = {str(place): {"text": "A gnu.", "f": value} for place, value in enumerate(values)}
    (hits,) = skipthought.index(MODEL, rows, folder, fields="f").search("", where=where)
    return "".join(hit.id for hit in hits)


@pytest.mark.parametrize(
    "values, where, expected",
    [
        (US, "f>=2020-01-01", "12"),
        (US, "f<2020", "0"),
        (US, "f>=01/01/2020", "12"),
        (US, "f=2020-02", "2"),
        (["31.12.2019", "03.02.2020"], "f=2020-02-03", "1"),
        (["30/Sep/21 5:20 PM", "Jan 5, 2022", "2021年9月1日"], "f>2021-09-30 12:00", "01"),
        (["2024-01-01T23:30:00-05:00", "2024-01-01T23:30:00Z"], "f>2024-01-02T00:00Z", "0"),
        (PRICES, "f>1000", "0"),
        (PRICES, "f>1,000", "0"),
        (PRICES, "f=15.5", "1"),
        (["1.200,50 €", "99,90 €", "n/a"], "f>100", "0"),
        (["$56", "$1,758"], "f>=1000", "1"),
        (["$1,200.00", "($5.00)"], "f<0", "1"),
        (["１２００．５０", "9"], "f>10", "0"),
        (["Thu, 1 Feb 2024 09:00:00 -0800 (PST)", "2024-01-31"], "f>=2024-02", "0"),
        ([3.141, 2.718], "f>3", "0"),
        (["007", "7"], "f=007", "0"),
        (SENDERS, "f=sales@example.org", "0"),
        (SENDERS, "f=*@other.example", "1"),
        (["Major", "Minor", "Blocker"], ["f=major", "f=BLOCKER"], "02"),
        (["Major", "Minor", "Blocker"], ["f!=major", "f!=BLOCKER"], "1"),
        (["3.1", "3.10"], "f=3.10", "1"),
        (["3.1", "3.10"], "f!=3.1", "1"),
        (["3.9", "3.10"], "f=3.1", ""),
        (["3.9", "3.25", "4.10"], "f=4.1", "2"),
        (["3.1", "3.2"], 'f="3.10"', ""),
        (["3.1", "3.2", "3.2.1"], "f=3.10", ""),
        (["3", "3.0", "12"], "f=3", "0"),
        (["3", "3.0", "12"], "f<10", "01"),
        ([3, 3.0, 12], "f=3", "01"),
        (["$1.5", "$1.50", "$12"], "f<10", "01"),
        (["Billing", "billing", "bill*"], 'f="billing"', "1"),
        (["Billing", "billing", "bill*"], "f='bill*'", "2"),
        (["2024-01", "2024-01-31"], 'f="2024-01"', "0"),
        (["May 2024", "1 May 2024"], "f=2024-05-01", "1"),
        (["Marketing 2024", "Marathon 2024"], "f=Marketing 2024", "0"),
        (["Sale May 2024", "Audit May 2024"], "f=sale may 2024", "0"),
        (["Sept. 2024", "Tuesday, March 5, 2024"], "f<2024-04", "1"),
        (["ABC100", "XYZ100"], "f!=ABC200", "01"),
        (["INV100", "INV 200"], ["f=100", "f=200"], ""),
        (["PHP7", "PHP8"], "f=7", ""),
        (["02134", "90210"], "f=2134", ""),
        (["7", "8"], "f=007", ""),
        (["1E5", "2E5"], "f=100000", ""),
        (["10²", "10³"], "f=102", ""),
        (["01", "09", "10"], "f>=09", "12"),
        (["EUR 1,200.50", "99.00 EUR"], "f=99", "1"),
        (["￥1200", "¥90"], "f>100", "0"),
        (["2024-01-01 23:30 PST", "2024-01-01 23:30 UTC"], "f>2024-01-02T00:00Z", "0"),
        (["2024-01-02T07:30Z", "2024-01-01T23:30Z"], "f=2024-01-01 11:30 pm pst", "0"),
        (["2024-01-02 05:00 GMT+5:30", "2024-01-02 05:00 +0100 CET"], "f<2024-01-02T00:00Z", "0"),
        (["2024-01-01 23:30 IST", "2024-01-02 09:00 IST"], "f>=2024-01-02", "1"),
        (["2024-01-01 23:30 IST", "2024-01-02 09:00 IST"], "f>2024-01-02 08:00 IST", "1"),
        (INSTANTS, "f>2024-01-01T10:00:00Z", "12"),
        (INSTANTS, "f=2024-01-01T11:00:00.25+01:00", "1"),
        (INSTANTS, "f>2024-01-01T10:00:00.250Z", "2"),
        (OPEN_ENDED, "f>2024-06-01T00:00+02:00", "0"),
        (OPEN_ENDED, "f<2020-06-01T00:00-02:00", "2"),
    ],
)
def test_a_filter_keeps_what_it_says(tmp_path, values, where, expected):
    assert kept(tmp_path, values, where) == expected


@pytest.mark.parametrize(
    "values, where, message",
    [
        (["01/02/2020", "03/04/2020"], "f>2020-03", "day first or month first"),
        (["13/02/2020", "02/13/2020"], "f>2020-03", "mixes two ways"),
        (["2020-01-02"], "f>01/02/2020", "day first or month first"),
        (["1,200", "900"], "f>1000", "decimal point or with a decimal comma"),
        (["$3", "$3.459"], "f>1000", "decimal point or with a decimal comma"),
        (["$5", "€7"], "f>6", "across the units"),
        (["Major", "Minor"], "f>=Major", "holds words"),
        (["5", "7"], "f>soon", "needs a number"),
        (["3.1", "3.9", "3.10"], "f>3.5", "both 3.1 and 3.10"),
        (["3.9", "3.10", "3.11"], "f>=3.9", "both 3.9 and 3.10"),
        (["3.1", "3.2", "3.2.1"], "f>3.1", "'3.2.1' among its numbers"),
        (["2024-01-05", "2024-01-06", "2024-01-32"], "f=2024-01", "'2024-01-32' among its dates"),
        (["INV100", "INV200"], "f>150", "words or codes"),
        (["2024-01-01 23:30 CST"], "f>2024-01-02T00:00Z", "the offset of CST is not known"),
        (["2024-01-01T23:30Z"], "f>2024-01-02 00:00 BST", "the offset of BST is not known"),
        (["2024-01-01 23:30"], "f>2024-01-02T00:00Z", "has no time zone"),
        (["2024-01-01 23:30 PST", "2024-01-01T23:30Z"], "f>2024-01-02 00:00", "several zones"),
    ],
)
def test_what_could_be_read_two_ways_is_refused(tmp_path, values, where, message):
    with pytest.raises(UserError, match=message):
        kept(tmp_path, values, where)


def test_a_filter_alone_lists_the_documents_a_page_at_a_time(tmp_path):
    rows = {str(number): {"text": "A gnu.", "odd": number % 2} for number in range(30, 0, -1)}
    skipthought.index(MODEL, rows, tmp_path, fields="odd")
    printed = toy.run_command(
        "search", tmp_path, "--where=odd=1", "--offset=4", "--top=2", "--json"
    )
    answer = json.loads(printed.stdout)
    assert [hit["id"] for hit in answer["hits"]] == ["9", "11"] and answer["total"] == 15


def test_an_id_as_the_query_comes_first_unless_it_is_a_short_number_in_some_text(tmp_path):
    rows = {"HD-12": "A cat.", "b": "Like HD-12, a gnu.", "404": "A mat.", "c": "Error 404."}
    index = skipthought.index(MODEL, rows, tmp_path)
    by_id, by_number = index.search(["hd-12", "404"], mode="bm25")
    assert [hit.id for hit in by_id] == ["HD-12", "b"] and [hit.id for hit in by_number] == ["c"]
    assert [hit.id for hit in index.search("HD-12", mode="bm25", offset=1)[0]] == ["b"]
    assert [hit.id for hit in index.search("HD-12", mode="bm25", where="id=b")[0]] == ["b"]


@pytest.mark.parametrize(
    "query, expected",
    [
        ("#12345", ["#12345"]),
        ("12345", ["#12345"]),
        ("#13404344", ["13404344"]),
        ("13404344.", ["13404344"]),
        ("ticket 13404344", ["13404344"]),
        ("工单13404344。", ["13404344"]),
        ("is (hd-12) like #12345?", ["HD-12", "#12345"]),
        ("“guides/a.md”", ["guides/a.md"]),
        ("ticket 77", ["77"]),
        ("77 zebras", []),
    ],
)
def test_an_id_is_found_however_it_is_mentioned(tmp_path, query, expected):
    rows = dict.fromkeys(["#12345", "13404344", "HD-12", "guides/a.md", "77"], "A gnu.")
    index = skipthought.index(MODEL, rows, tmp_path)
    assert [hit.id for hit in index.search(query, mode="bm25")[0]] == expected
    assert any(map(str.isdigit, "".join(index.missing_words(query)))) == (not expected)
