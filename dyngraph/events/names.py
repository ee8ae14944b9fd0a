"""The names that people give to the columns of events. All work on plain names: no case, spaces or punctuation."""

import re
from collections.abc import Sequence


def _words(text: str) -> re.Pattern[str]:
    return re.compile("|".join(text.split()))


_PAIRS = [
    pair.split()
    for pair in [
        "u v",
        "i j",
        "a b",
        "head tail",
        "ego alter",
        "bait prey",
        "caller callee",
        "caller called",
        "payer payee",
        "buyer seller",
        "follower followee",
        "follower followed",
        "citing cited",
        "parent child",
        "author parentauthor",
    ]
]
_FROM = ("source", "src", "from", "sender", "origin", "orig")
_TO = ("target", "destination", "dest", "dst", "tgt", "to", "receiver", "recipients", "recipient")
_ACTORS = _words("user customer client member person author actor student visitor patient reviewer player friend")
_THINGS = _words(
    "item product movie film book isbn asin sku song track artist album page article paper post thread tag hashtag "
    "business venue store shop merchant subreddit course video game repo repository project drug disease "
    "class group club event company institution"
)
_NODES = _words(
    f"{_ACTORS.pattern} node vertex protein gene interactor orf symbol name uniprot partner account address individual "
    "ind animal participant employee team country station"
)
_OF_AN_END = _words("port date time type class label bytes country city amount value weight degree lat lon balance")

TIMES = ("t", "timestamp", "datetime", "time", "ts", "unixtime", "unixts", "epoch", "date", "createdat", "step")
OTHER_TIMES = _words(
    r".*time(stamp)?(utc|s|ms|us|ns)? .*date(utc)? (date|time).* .*(ed|sent)(at|on|utc) sent .+year when ts(ms|us|ns)"
)
NOT_TIMES = _words(r".*(travel|response|elapsed|total|wait|run|life|talk|mean|avg|birth|zone|update$|candidate).*")
PERIODS = {"second": "s", "minute": "min", "hour": "h", "day": "d", "week": "w", "month": "mo", "year": "y"}
STEPS = ("round", "period", "snapshot", "wave", "frame")
STARTS = _words(
    r"(t|time|date)?(start|started|onset|begin)(at|time|date|timestamp|ts|year)? "
    r"(from|source)(time|date) (time|date|valid)from since firstseen"
)
ENDS = _words(
    r"(t|time|date)?(end|ended|terminus|stop|finish)(at|time|date|timestamp|ts|year)? "
    r"(to|target)(time|date) (time|date|valid)to until lastseen"
)
DURATIONS = re.compile(
    r"(?:call|contact)?(?:duration|dur|length)(?:in)?(ms|s|secs?|seconds|mins?|minutes|h|hours|d|days)?"
)
WEIGHTS = ("weight", "weights", "edgeweight")
OPS = ("op", "operation")
MAYBE_OPS = ("action", "change", "event")
_UNIT = re.compile(r"(?:time|timestamp|ts|epoch)(ms|us|ns)")


def stem(name: str) -> str:
    return re.sub(r"(?<=.)(id|name)$", "", name)


def ends_in(names: Sequence[str]) -> tuple[int, int] | None:
    """The two columns whose names make a pair, such as src and dst, from_address and to_address, or node1 and node2."""
    places = {stem(name): at for at, name in reversed(list(enumerate(names)))}
    for first, second in [*_PAIRS[:1], *((first, second) for first in _FROM for second in _TO), *_PAIRS[1:]]:
        if first in places and second in places:
            return places[first], places[second]
    places = {name: at for at, name in reversed(list(enumerate(names)))}
    for at, name in enumerate(names):
        for partner in _partners(name):
            if partner in places:
                return at, places[partner]
    nodes, things = (
        [at for at, name in enumerate(names) if name != "name" and kind.fullmatch(stem(name))]
        for kind in (_NODES, _THINGS)
    )
    found = nodes if len(nodes) >= 2 else sorted(nodes + things)
    return (found[0], found[1]) if len(found) == 2 else None


def _partners(name: str) -> list[str]:
    for word in _FROM:
        for rest, spelled in ((name.removeprefix(word), "{1}{0}"), (name.removesuffix(word), "{0}{1}")):
            if rest != name and not _OF_AN_END.search(rest):
                return [spelled.format(rest, other) for other in _TO]
    found = re.fullmatch(rf"((?:official|systematic|preferred)?(?:{_NODES.pattern}|id)+)([1aiu])(id|name|)", name)
    if found:
        return [found[1] + {"1": "2", "a": "b", "i": "j", "u": "v"}[found[2]] + found[3]]
    return [f"end{name[5:]}"] if re.fullmatch(f"start(?:{_NODES.pattern}|id)+", name) else []


def are_two_kinds(first: str, second: str) -> bool:
    """As users and items are."""
    kinds = {_THINGS.fullmatch(stem(name)) and stem(name) for name in (first, second)}
    return len(kinds) == 2 and all(
        _THINGS.fullmatch(stem(name)) or _NODES.fullmatch(stem(name)) for name in (first, second)
    )


def unit_in(name: str) -> str | None:
    """What a column of times counts, if its name says so."""
    found = _UNIT.search(name)
    return (
        found[1] if found else next((unit for word, unit in PERIODS.items() if name.endswith((word, f"{word}s"))), None)
    )
