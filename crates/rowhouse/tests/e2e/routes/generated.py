"""Hooks for Schemathesis. A request that is all made up gets a 404, so most are mixed with one that succeeds."""

import json
import random
from pathlib import Path

import schemathesis

KNOWN = json.loads(Path("known.json").read_text())

# What databases, clocks and parsers are known to stumble over.
NUMBERS = [0, -1, 2**31, 2**32 - 1, 2**63 - 1, 2**64 - 1, 1e308, 5e-324]
TEXTS = ["", "\0", "a\0b", "%_\\'\"", "é" * 3000, "9999-12-31T23:59:59Z", "-009999-01-02T00:00Z", "../..", "\r\nx: y"]

chance = random.Random(1)


def changed(name, value):
    """A real id in the place of a made-up one, or now and then an awkward value."""
    if isinstance(value, str) and name.removesuffix("_id") in KNOWN["ids"] and chance.random() < 0.7:
        return KNOWN["ids"][name.removesuffix("_id")]
    if isinstance(value, dict):
        return {key: changed(key, inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [changed(name.removesuffix("s"), item) for item in value]
    if isinstance(value, bool) or value is None or chance.random() < 0.75:
        return value
    return chance.choice(TEXTS if isinstance(value, str) else NUMBERS)


def mixed(good, made_up):
    """The good body under a new name, with one field of the other."""
    body = dict(good)
    for field in ("name", "slug"):
        if body.get(field) == "spare" and chance.random() < 0.9:
            body[field] = f"spare-{chance.getrandbits(32)}"
    fields = changed("", {**good, **made_up})
    if fields:
        field = chance.choice(sorted(fields))
        body[field] = fields[field]
    return body


def end_stream(response, **_):
    """It would never end, and its status has come."""
    if response.headers.get("content-type", "").startswith("text/event-stream"):
        response.close()
        response._content, response._content_consumed = b"", True


@schemathesis.hook
def before_call(_, case, kwargs):
    good = KNOWN["requests"][case.operation.definition.raw["operationId"]]
    for step, real in zip(case.path.split("/"), chance.choice(good["paths"]).split("/")):
        if step.startswith("{") and chance.random() < 0.85:
            case.path_parameters[step.strip("{}")] = real
    if case.query:
        case.query = changed("", dict(case.query))
    if isinstance(case.body, dict) and isinstance(good["body"], dict) and chance.random() < 0.7:
        case.body = mixed(good["body"], case.body)
    kwargs["hooks"] = {"response": end_stream}


@schemathesis.hook
def after_call(_, case, response):
    with Path("answers.txt").open("a") as answers:
        print(response.status_code, case.operation.definition.raw["operationId"], file=answers)
