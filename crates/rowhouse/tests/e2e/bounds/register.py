"""Holds docs/limits.md, the code and the tests together, by register.txt. It prints what does not agree.

With `--count` it prints how many bounds are tried, and why the others are not. With `-` it reads the page from stdin.
"""

import re
import sys
from collections import Counter, namedtuple
from functools import cache
from pathlib import Path

HERE = Path(__file__).resolve().parent
CRATES = HERE.parents[3]

SECONDS = {"ms": 0.001, "millis": 0.001, "s": 1, "sec": 1, "second": 1, "min": 60, "minute": 60, "h": 3600}
SECONDS |= {"hour": 3600, "day": 86400, "year": 365 * 86400}
BYTES = {"byte": 1, "kB": 1000, "MB": 10**6, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30, "TiB": 2**40}
POWERS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")

FIGURE = re.compile(
    r"(?<![\w/.^-])\$?(\d[\d,]*\d|\d)(\.\d+)?(\^\d+|[⁰¹²³⁴⁵⁶⁷⁸⁹]+)?( million)?"
    rf"(?: ({'|'.join([*SECONDS, *BYTES])})s?\b)?"
)

# Where `control` refuses a request for a constant.
REFUSAL = re.compile(r"\b(?:at_most|line|within|checked)\(.*, ([A-Z][A-Z_]+)\)|limit: ([A-Z][A-Z_]+)\b")


def sources(*patterns):
    folders = [CRATES.glob(pattern) for pattern in patterns]
    return {path: path.read_text() for paths in folders for path in paths}


CODE = sources("*/src/**/*.rs", "web/app/src/**/*.ts", "web/app/src/**/*.tsx")
TESTS = sources("rowhouse/tests/**/*.rs")
FUNCTIONS = {name for text in (CODE | TESTS).values() for name in re.findall(r"\bfn (\w+)\(", text)}
FUNCTIONS |= {path.name for path in CODE if ".test." in path.name}


def module(path):
    """Such as `control/agents/settings`."""
    return re.sub(r"(/app)?/src|(/mod)?\.\w+$", "", str(path.relative_to(CRATES)))


Definition = namedtuple("Definition", "module value is_public")
DEFINITIONS = {}
for path, text in CODE.items():
    for public, name, value in re.findall(r"\b(pub\S* )?const ([A-Z][A-Z_0-9]*)(?::[^=\n]+)? =\s+([^;]+);", text):
        DEFINITIONS.setdefault(name, []).append(Definition(module(path), value, bool(public)))


def definitions(place, name):
    return [it for it in DEFINITIONS.get(name, []) if f"{it.module}/".startswith(f"{place}/")]


def evaluate(expression, place):
    """The number that a constant's arithmetic gives, with a duration in seconds."""

    def of_another(found):
        others = definitions(place, found[0]) or [it for it in DEFINITIONS[found[0]] if it.is_public]
        return f"({evaluate(others[0].value, others[0].module)})"

    expression = expression.replace("millis(Duration", "(Duration")
    expression = re.sub(r"\w*Duration::from_(millis|sec|min|hour)s?", lambda it: f"{SECONDS[it[1]]} * ", expression)
    expression = re.sub(r"\b[A-Z][A-Z_]+\b", of_another, expression)
    if not re.fullmatch(r"[\d_.e\s()*+/<-]+", expression):
        raise ValueError(expression)
    return eval(expression, {"__builtins__": {}})


@cache
def values(place, name):
    """Each number in it: both ends of a range, and each field of a struct. Its name may give a unit."""
    found = set()
    for own_place, whole, _ in definitions(place, name):
        for part in re.split(r"\.\.=|,|[{}]", re.sub(r'"[^"]*"|^\((.*)\)$', lambda it: it[1] or "", whole)):
            field, _, expression = part.rpartition(": ")
            try:
                number = evaluate(expression.strip(), own_place)
            except (ValueError, LookupError, SyntaxError):
                continue
            words = f"{name} {field}".lower().replace("_", " ").split()
            units = {unit.lower(): size for unit, size in (SECONDS | BYTES).items()} | {"millis": 0.001}
            found |= {number, *(number * units.get(word, units.get(word[:-1], 1)) for word in words)}
    return found


def figures(text):
    """Each with the number that it stands for, in seconds or bytes if it has such a unit."""
    for found in FIGURE.finditer(re.sub(r"`[^`]*`|\]\([^)]*\)", "", text).replace("ten years", "10 years")):
        whole, fraction, power, million, unit = found.groups("")
        number = float(whole.replace(",", "") + fraction) ** int(power.lstrip("^").translate(POWERS) or 1)
        yield found[0], number * (10**6 if million else 1) * (SECONDS | BYTES).get(unit, 1)


def is_among(figure, number, numbers):
    # A year of the code may be a leap year.
    return any(abs(number - it) <= number * (0.003 if "year" in figure else 1e-9) for it in numbers)


def rows_of_page(page):
    rows, section = {}, None
    for line in page.splitlines():
        if line.startswith("## "):
            section = line[3:]
        elif section and line.startswith("| ") and not re.match(r"\| (what|---) \|", line):
            what, bound, *_ = line[2:].split(" | ")
            rows[section, what] = bound.removesuffix(" |")
    return rows


def read_register():
    """The reasons, and for each row its lines: what holds a bound, and what tries it or why nothing does."""
    reasons, rows, section, lines = set(), {}, None, []
    for line in (HERE / "register.txt").read_text().splitlines():
        if line.startswith("## "):
            section = line[3:]
        elif not section:
            reasons.update(re.findall(r"^(\(\w+\)) ", line))
        elif line.startswith(" "):
            holders, _, trials = line.partition("-> ")
            lines.append((re.findall(r'"[^"]+"|\S+', holders), trials.split()))
        elif line:
            lines = rows[section, line] = []
    return reasons, rows


def flaws_of_row(bound, lines, reasons):
    stated, held = list(figures(bound)), set()
    if not lines:
        yield "it has no test and no reason"
    for holders, trials in lines:
        for holder in holders:
            numbers = {it for _, it in figures(holder)} if holder[0] == '"' else values(*holder.split(":"))
            held |= numbers
            if not any(is_among(*figure, numbers) for figure in stated):
                yield f"{holder} is {sorted(numbers) or 'not in the code'}, which the page does not say"
        for trial in trials or ["nothing"]:
            if trial not in FUNCTIONS | reasons:
                yield f"there is no test {trial}"
    yield from (f"nothing in the code is {figure}" for figure, it in stated if not is_among(figure, it, held))


def flaws(page):
    stated, (reasons, register) = rows_of_page(page), read_register()
    yield from (f"{': '.join(row)}: it is not in register.txt" for row in stated if row not in register)
    for row, lines in register.items():
        found = flaws_of_row(stated[row], lines, reasons) if row in stated else ["it is not on the page"]
        yield from (f"{': '.join(row)}: {flaw}" for flaw in found)

    named = [it.split(":") for lines in register.values() for holders, _ in lines for it in holders if it[0] != '"']
    listed = {(it.module, name) for place, name in named for it in definitions(place, name)}
    for path, text in CODE.items():
        for name in {"".join(it) for it in REFUSAL.findall(text)} if module(path).startswith("control/") else []:
            own = [it for it in definitions("control", name) if it.module == module(path)] or definitions(
                "control", name
            )
            if own and not any((it.module, name) in listed for it in own):
                yield f"{module(path)} refuses by {name}, which the page does not have"


def count():
    lines = [line for lines in read_register()[1].values() for line in lines]
    kinds = (trials[0] if trials[0][0] == "(" else "tried" for holders, trials in lines for _ in holders or [""])
    return (f"{number:5} {kind}" for kind, number in Counter(kinds).most_common())


if __name__ == "__main__":
    page = sys.stdin.read() if "-" in sys.argv else (CRATES.parent / "docs/limits.md").read_text()
    for line in count() if "--count" in sys.argv else flaws(page):
        print(line)
