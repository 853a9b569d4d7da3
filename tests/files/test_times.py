from datetime import UTC
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fermsense.errors import InputError
from fermsense.times import date_order, iso, parse_time


@pytest.mark.parametrize(
    "text",
    [
        "2027-01-24T20:00:00Z",
        " 2027-01-24 20:00",
        "2027-01-25T04:00:00+08:00",
        "2027/1/25 4:00 GMT+8",
        "2027/01/24 20:00:00.000",
        "2027.1.24 20:00",
        "2027年1月24日 20:00",
        "2027年01月24日20时00分",
        "2027年1月24日 星期日 晚上8点",
        "2027/1/24 下午 8:00:00",
        "２０２７-０１-２４ ２０：００",
        "24.01.2027 20:00",
        "24/01/2027 20:00",
        "1/24/2027 8:00 PM",
        "1/24/2027 8pm",
        "24 Jan 2027 20:00",
        "Sunday, January 24, 2027 8:00 PM",
        "Sun Jan 24 20:00:00 2027",
        "2027/01/24T20:00:00",
        "20270124200000",
        "20270124T200000Z",
        "46411.8333333333",
        "1800820800",
        "1800820800000",
    ],
)
def test_ordinary_spellings(text):
    assert iso(parse_time(text, zone=UTC)) == "2027-01-24T20:00:00Z"


@pytest.mark.parametrize(
    "text",
    [
        "",
        "soon",
        "08:00",
        "Jan 2027",
        "5 March",
        "2027-02-30",
        "2027-01-02 25:00",
        "12",
        "2027-01-02 8:00 CST",
    ],
)
def test_what_is_no_whole_time_is_refused(text):
    with pytest.raises(InputError, match="not a date and time"):
        parse_time(text)


@pytest.mark.parametrize("text", ["01/02/2027", "14/03/26", "24.01.27"])
def test_a_date_with_two_readings_is_refused(text):
    with pytest.raises(InputError, match="could be"):
        parse_time(text)


def test_other_dates_settle_the_order():
    assert date_order(["01/02/2027", "13/02/2027"]) == "dmy"
    assert date_order(["01/02/2027", "01/13/2027"]) == "mdy"


def test_a_time_without_an_offset_is_local():
    assert iso(parse_time("2027-01-02 08:00", zone=ZoneInfo("Asia/Shanghai"))) == "2027-01-02T00:00:00Z"


@pytest.mark.parametrize("text", ["2027-10-31 02:30", "2027-03-28 02:30"])
def test_the_hour_that_clocks_repeat_or_skip_is_refused(text):
    with pytest.raises(InputError, match="clocks change"):
        parse_time(text, zone=ZoneInfo("Europe/Berlin"))


@given(st.integers(10**8, 5 * 10**9))
def test_what_we_write_is_read_back(seconds):
    assert parse_time(iso(seconds)) == seconds


@given(st.text("0123456789-/.: +TZAPM年月日点Jan", max_size=25))
def test_any_text_is_a_time_or_an_input_error(text):
    try:
        seconds = parse_time(text)
    except InputError:
        return
    assert "1970" <= iso(seconds)[:4] <= "2201"
