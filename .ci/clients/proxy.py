"""Calls real servers through `tof proxy` with the official Python client.

Usage: python proxy.py TOF NODE_MODULES
"""

import re
import sys
from hashlib import sha256
from pathlib import Path

from checks import (
    assert_contains,
    assert_equal,
    call_tool,
    connect,
    list_tool_names,
    query_stored_result,
    run_checks,
)

PYTHON_SERVER = [sys.executable, Path(__file__).with_name("server.py")]
NEWEST_REVISION = "2026-07-28"


async def check_filesystem_server(directory, tof, modules):
    file = '{\r\n\t"price": 1.10,\r\n\t"id": 123456789012345678901234567890\r\n}\r\n'
    (directory / "a.json").write_bytes(file.encode())
    (directory / "b.png").write_bytes(b"\x89PNG")
    server = modules / ".bin/mcp-server-filesystem"
    async with connect(tof, "proxy", "--", server, directory) as client:
        assert_contains("read_text_file", await list_tool_names(client))
        assert_equal(await call_tool(client, "read_text_file", path=f"{directory}/a.json"), file)
        tree = await call_tool(client, "directory_tree", path=str(directory))
        assert_equal(tree, "|name|type|\n|-|-|\n|a.json|file|\n|b.png|file|")
        missing = await call_tool(client, "read_text_file", path=f"{directory}/c.txt", fails=True)
        assert_contains("**Error in read_text_file:** ", missing)
        image = await client.call_tool("read_media_file", {"path": f"{directory}/b.png"})
        assert_equal([(block.type, block.data) for block in image.content], [("image", "iVBORw==")])


async def check_everything_server(directory, tof, modules):
    server = modules / ".bin/mcp-server-everything"
    async with connect(tof, "proxy", "--", server, "stdio") as client:
        assert_contains("echo", await list_tool_names(client))
        assert_equal(await call_tool(client, "echo", message="hello"), "Echo: hello")
        weather = await call_tool(client, "get-structured-content", location="Chicago")
        fields = [line.split(":")[0] for line in weather.splitlines()]
        assert_equal(fields, ["- temperature", "- conditions", "- humidity"])
        image = await client.call_tool("get-tiny-image", {})
        assert_equal([block.type for block in image.content], ["text", "image", "text"])

        steps = []

        async def record_progress(step, total, message):
            steps.append(step)

        arguments = {"duration": 0.6, "steps": 3}
        await client.call_tool(
            "trigger-long-running-operation", arguments, progress_callback=record_progress
        )
        assert_equal(steps[:2], [1, 2])


async def check_python_server(directory, tof, modules):
    table = "|id|name|\n|-|-|\n|1|Ada|\n|2|Bo|\n|3|Cy|"
    proxy = [tof, "proxy", "--exclude", "api_key", "--", *PYTHON_SERVER]
    for mode in ["legacy", "auto"]:
        async with connect(*proxy, mode=mode) as client:
            assert_equal(client.protocol_version == NEWEST_REVISION, mode == "auto")
            # A client need not list the tools first.
            assert_equal(await call_tool(client, "users", count=3), table)
            assert_equal(await call_tool(client, "untyped_users"), table)
            assert_equal(await call_tool(client, "users", count=0), "No results returned.")
            assert_equal(await call_tool(client, "user"), "- id: 1\n- name: Ada")
            assert_equal(await call_tool(client, "save"), "Saved.")
            assert_contains("the disk is full", await call_tool(client, "fail", fails=True))


async def check_output_schema_validation(directory, tof, modules):
    """The client validates structured content against the listed output schema."""
    flags = ["--exclude", "api_key", "--redact", "Bo|^3$", "--keep-structured-content", "*"]
    async with connect(tof, "proxy", *flags, "--", *PYTHON_SERVER) as client:
        await client.list_tools()
        result = await client.call_tool("users", {"count": 3})
        expected_users = [{"id": 1, "name": "Ada"}, {"id": 2, "name": "[redacted]"}]
        assert_equal(result.structured_content["result"][:2], expected_users)
        assert_contains("|1|Ada|", result.content[0].text)
        assert_contains(
            "was not run", await call_tool(client, "save", note="[redacted]", fails=True)
        )


async def check_stored_result_queries(directory, tof, modules):
    async with connect(tof, "proxy", "--", *PYTHON_SERVER) as client:
        assert_equal(client.protocol_version, NEWEST_REVISION)
        assert_contains("read_result", await list_tool_names(client))
        rows, log = await call_tool(client, "requests"), await call_tool(client, "log")

        row = await query_stored_result(client, rows, where=["id=4242"])
        assert_contains(f"/orders/{4242 * 31 % 997}", row)

        slowest = sorted(range(5000), key=lambda id: -(id * 2663 % 5000))[:5]
        page = await query_stored_result(client, rows, sort="-ms", fields=["id", "ms"])
        assert_equal([int(id) for id in re.findall(r"^\|(\d+)\|", page, re.MULTILINE)[:5]], slowest)

        assert_equal("j31417" in log, False)
        lines = await query_stored_result(client, log, search="j31417")
        for job in [31_416, 31_417, 31_418]:
            assert_contains(f"finished job j{job}\n", lines)

        trace = sha256(b"trace3").hexdigest()
        assert_equal(trace in rows, False)
        assert_contains(
            trace, await query_stored_result(client, rows, where=["id=3"], fields=["trace_url"])
        )

        # The client checks this and the answers above, which `mcp::error_result` and
        # `mcp::text_result` make, against the newest revision.
        assert_contains(
            "no result has this id", await call_tool(client, "read_result", id="old", fails=True)
        )


if __name__ == "__main__":
    run_checks(
        check_filesystem_server,
        check_everything_server,
        check_python_server,
        check_output_schema_validation,
        check_stored_result_queries,
    )
