#!/usr/bin/python3
"""An ACP agent that does what its prompt says: a JSON list of steps, each [METHOD, ARGUMENTS…] of `Puppet`.

Its arguments are its abilities. It appends all that it is sent to ~/heard.
"""

import json
import os
import random
import sys
import urllib.request
from pathlib import Path

ABILITIES = sys.argv[1:]


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def receive():
    line = sys.stdin.readline()
    if not line:
        sys.exit()
    with (Path.home() / "heard").open("a") as heard:
        heard.write(line)
    return json.loads(line)


def post(url, body):
    headers = {"content-type": "application/json", "accept": "application/json, text/event-stream"}
    with urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers)) as reply:
        return reply.read().decode()


class Puppet:
    def __init__(self):
        self.servers = []
        self.answer = {}

    def update(self, kind, fields):
        send(method="session/update", params={"sessionId": "s", "update": {"sessionUpdate": kind, **fields}})

    def say(self, text, times=1, kind="agent_message_chunk"):
        self.update(kind, {"content": {"type": "text", "text": text * times}})

    def start(self, call, command):
        fields = {"title": "Run", "kind": "execute", "status": "in_progress", "rawInput": {"command": command}}
        self.update("tool_call", {"toolCallId": call, **fields})

    def end(self, call, output, status="completed"):
        content = [{"type": "content", "content": {"type": "text", "text": output}}]
        self.update("tool_call_update", {"toolCallId": call, "status": status, "content": content})

    def ask(self, call):
        kinds = ["allow_always", "allow_once", "reject_once"]
        options = [{"optionId": kind, "name": kind, "kind": kind} for kind in kinds]
        params = {"sessionId": "s", "toolCall": {"toolCallId": call}, "options": options}
        send(id="question", method="session/request_permission", params=params)
        choice = receive()["result"]["outcome"].get("optionId", "cancelled")
        self.end(call, choice, "completed" if choice == "allow_once" else "failed")

    def ask_the_model(self, text):
        request = {"model": os.environ["ROWHOUSE_MODEL"], "messages": [{"role": "user", "content": text}]}
        reply = json.loads(post(os.environ["OPENAI_BASE_URL"] + "/chat/completions", request))
        self.say(f"{reply['choices'][0]['message']['content']} ({os.environ['OPENAI_API_KEY']})")

    def mcp(self, method, params):
        self.say(post(self.servers[0]["url"], {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))

    def await_file(self, name):
        Path(name).read_text()

    def await_cancel(self):
        assert receive()["method"] == "session/cancel"
        self.stop("cancelled")

    def hang(self):
        while True:
            receive()

    def stop(self, reason):
        self.answer = {"result": {"stopReason": reason}}

    def fail(self, code, message):
        self.answer = {"error": {"code": code, "message": message}}

    def crash(self, words):
        sys.exit(words)

    def chaos(self, seed):
        """Updates in any order, about calls that may have ended or never begun."""
        pick = random.Random(seed)
        for _ in range(150):
            call, status = str(pick.randrange(12)), pick.choice(["pending", "in_progress", "completed", "failed"])
            step = pick.choice(
                [
                    ("say", "word "),
                    ("say", "取", pick.choice([0] * 40 + [400_000]), "agent_thought_chunk"),
                    ("start", call, "x" * pick.choice([1] * 20 + [300_000])),
                    ("end", call, "y" * pick.choice([1] * 20 + [100_000]), status),
                    ("update", "tool_call", {"toolCallId": call, "title": "Look it up", "status": status}),
                    ("update", "notice", {"severity": "warning", "title": f"Warning {call}"}),
                    ("update", "from_a_later_version", {}),
                ]
            )
            getattr(self, step[0])(*step[1:])

    def handle(self, method, params):
        self.answer = {"result": {"sessionId": "s"}}
        self.servers = params.get("mcpServers", self.servers)
        if method == "initialize":
            able = {"loadSession": "load" in ABILITIES, "mcpCapabilities": {"http": "mcp" in ABILITIES}}
            self.answer = {"result": {"protocolVersion": 1, "agentCapabilities": able}}
        elif method == "session/load" and (Path.home() / "amnesia").exists():
            self.fail(-32002, "No such session")
        elif method == "session/load":
            self.say("An old reply, replayed.")
        elif method == "session/prompt":
            self.stop("end_turn")
            for step, *arguments in json.loads(params["prompt"][-1]["text"].split("\n[Attached")[0]):
                getattr(self, step)(*arguments)
        return self.answer


print("A banner, which is no message.", flush=True)
puppet = Puppet()
while True:
    request = receive()
    if "id" in request and "method" in request:
        send(id=request["id"], **puppet.handle(request["method"], request["params"]))
