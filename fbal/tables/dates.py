"""Columns of text as dates. A column whose day and month could be swapped is refused."""

import pandas as pd

from fbal.tables.values import CellError, matches, refuse_strays, replaced

TIME = r"([T ]\d\d?:\d\d.*)?"
YEAR_FIRST = r"\d{4}[-/.]\d\d?[-/.]\d\d?" + TIME
YEAR_LAST = r"(\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d\.\d\d\.\d\d)" + TIME
MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
MONTH_NAME = rf"(\d\d?[ -]{MONTH}|{MONTH} \d\d?),?[ -]\d\d(\d\d)?" + TIME
ANY_DAY = "2000-01-01"  # a time of day is parsed on it


def parse_dates(values: pd.Series, dayfirst: bool | None) -> pd.Series | None:
    """A column's different values as dates, or None if it holds other text."""
    is_date = matches(values, f"(?i){YEAR_FIRST}|{YEAR_LAST}|{MONTH_NAME}")
    if not is_date.all():
        refuse_strays(values, is_date, is_date, "dates")
        return None
    if matches(values, r"\d{4}-\d\d-\d\d" + TIME).all():
        dates = pd.to_datetime(values, format="ISO8601", errors="coerce", utc=True, cache=False)
        if dates.notna().all():
            return dates.dt.tz_localize(None).dt.as_unit("us")

    # Other spellings are parsed one at a time, and there are far fewer days and times than pairs.
    days = replaced(values, r"[Tt ]\d\d?:\d\d.*")
    times = replaced(values, r"^.*?([Tt ](\d\d?:\d\d.*))?$", rf"{ANY_DAY} \2")
    times = replaced(times, r"(GMT|UTC) ?([-+])", r"\2")  # pandas takes GMT+1 for an hour behind
    year_last = matches(days, YEAR_LAST)
    dayfirst = _day_comes_first(days[year_last].drop_duplicates(), dayfirst)
    midnights = pd.concat([_parse(days[year_last], dayfirst), _parse(days[~year_last])])
    dates = midnights.reindex(values.index) + (_parse(times) - pd.Timestamp(ANY_DAY))
    # pandas would take such a month for the day.
    month_too_large = matches(days, r"\d{4}\D(1[3-9]|[2-9]\d).*")
    if (wrong := dates.isna() | month_too_large).any():
        raise CellError(values[wrong], "is not a date. Correct it")
    return dates.dt.as_unit("us")


def _day_comes_first(days: pd.Series, dayfirst: bool | None) -> bool:
    parts = days.str.extract(r"(\d+)\D(\d+)").astype(int)
    first, second = parts[0], parts[1]
    if dayfirst is None:
        if (parts <= 12).all(axis=None) and (unclear := first != second).any():
            fix = "Pass dayfirst=True or False"
            raise CellError(days[unclear], f"could have its day or month first. {fix}")
        dayfirst = bool((first > 12).any())
    months = second if dayfirst else first
    if (months > 12).any():
        fault = "has its day and month the other way round. Use one order"
        raise CellError(days[months > 12], fault)
    return dayfirst


def _parse(texts: pd.Series, dayfirst: bool = False) -> pd.Series:
    codes, values = pd.factorize(texts)
    dates = pd.to_datetime(values, format="mixed", dayfirst=dayfirst, errors="coerce", utc=True)
    return pd.Series(dates.tz_localize(None).as_unit("us")[codes], texts.index)
