"""The official MCP client, in each way that it can reach a box. It prints a line for each."""

import asyncio
import os

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.oauth import BearerAuth, BrowserAuth
from mcp.client.streamable_http import streamable_http_client

URL, API_TOKEN, MCP_TOKEN, BINARY = (os.environ[name] for name in ["URL", "API_TOKEN", "MCP_TOKEN", "BINARY"])
MEMBER = httpx2.AsyncClient(base_url=f"{URL}/api/v1", headers={"Authorization": f"Bearer {API_TOKEN}"}, timeout=60)


async def use(way, server, mode):
    async with Client(server, mode=mode) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert tools["read"].annotations.read_only_hint and "command" in tools["shell"].input_schema["properties"]
        assert "`assistant`" in client.instructions
        await client.call_tool("write", {"path": "note", "content": f"取消 {way}"})
        (await MEMBER.post("/agents/assistant/stop")).raise_for_status()
        note = await client.call_tool("shell", {"command": "cat note"})
        missing = await client.call_tool("read", {"path": "missing"})
        print(client.protocol_version, note.content[0].text, missing.is_error)


async def agree(address):
    """What the member's browser does, which the client sends to the consent page by way of a page of its own."""
    async with httpx2.AsyncClient(follow_redirects=True, timeout=60) as browser:
        page = (await browser.get(address)).raise_for_status().url
        assert str(page).startswith(f"{URL}/oauth/authorize?")
        outcome = await MEMBER.post("/consents", json={"query": page.query.decode(), "allow": True})
        await browser.get(outcome.raise_for_status().json()["redirect_to"])


def over_http(auth):
    return streamable_http_client(f"{URL}/mcp/assistant", http_client=httpx2.AsyncClient(auth=auth, timeout=60))


async def main():
    bridge = StdioServerParameters(
        command=BINARY, args=["mcp", "--agent", "assistant"], env={"ROWHOUSE_URL": URL, "ROWHOUSE_TOKEN": MCP_TOKEN}
    )
    for mode in ["auto", "legacy"]:
        await use("token", over_http(BearerAuth(MCP_TOKEN)), mode)
        await use("oauth", over_http(BrowserAuth("Python", open_url=agree)), mode)
        await use("stdio", bridge, mode)


asyncio.run(main())
