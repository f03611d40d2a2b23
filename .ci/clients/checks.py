"""Helpers for the checks with the official Python client (`mcp` on PyPI)."""

import asyncio
import json
import sys
import tempfile
from pathlib import Path

from mcp import Client, StdioServerParameters


def assert_equal(actual, expected):
    if actual != expected:
        raise AssertionError(f"got {actual!r}, expected {expected!r}")


def assert_contains(part, text):
    if part not in text:
        raise AssertionError(f"{part!r} is not in {text!r}")


def connect(*command, **options):
    program, *arguments = map(str, command)
    return Client(StdioServerParameters(command=program, args=arguments), **options)


async def call_tool(client, tool, *, fails=False, **arguments):
    """Returns the result's only text. The client raises on a schema with no structured content."""
    result = await client.call_tool(tool, arguments)
    assert_equal((bool(result.is_error), result.structured_content), (fails, None))
    assert_equal([block.type for block in result.content], ["text"])
    return result.content[0].text


async def query_stored_result(client, text, **query):
    """Calls `read_result` with the id in the notice of `text`, and the arguments in `query`."""
    _, arguments = text.rsplit("read_result ", 1)
    return await call_tool(client, "read_result", id=json.loads(arguments)["id"], **query)


async def list_tool_names(client):
    """Returns the sorted names of the tools, none of which may have an output schema."""
    tools = (await client.list_tools()).tools
    assert_equal([tool.name for tool in tools if tool.output_schema], [])
    return sorted(tool.name for tool in tools)


def run_checks(*checks):
    """Calls each check with an empty directory and the paths on the command line."""
    paths = [Path(path).resolve() for path in sys.argv[1:]]
    for check in checks:
        with tempfile.TemporaryDirectory() as directory:
            asyncio.run(asyncio.wait_for(check(Path(directory).resolve(), *paths), timeout=300))
        print(f"ok: {check.__name__}")
