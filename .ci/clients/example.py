"""Calls the mcp_server example with the official Python client.

Usage: python example.py MCP_SERVER
"""

from checks import (
    assert_contains,
    assert_equal,
    call_tool,
    connect,
    list_tool_names,
    query_stored_result,
    run_checks,
)


async def check_markdown_results(directory, server):
    (directory / "notes.txt").write_bytes(b"today\nbuy milk\n")
    (directory / "plan.txt").write_bytes(b"rest\n")
    async with connect(server, directory) as client:
        names = ["disk_usage", "file_info", "list_directory", "read_file", "read_result", "search"]
        assert_equal(await list_tool_names(client), names)
        assert_equal(
            await call_tool(client, "search", query="milk"),
            "## Matches (1 result)\n\n|file|line|text|\n|-|-|-|\n|notes.txt|2|buy milk|",
        )
        assert_equal(await call_tool(client, "search", query="bread"), "No line matched.")
        assert_equal(
            sorted((await call_tool(client, "file_info", path="notes.txt")).splitlines()),
            ["- bytes: 15", "- kind: file", "- name: notes.txt"],
        )
        assert_equal(await call_tool(client, "disk_usage"), "20 bytes in 2 files.")

        page = await call_tool(client, "list_directory", offset=1)
        assert_equal(("notes.txt" in page, "plan.txt" in page), (False, True))
        assert_equal(
            await call_tool(client, "read_file", path="gone.txt", fails=True),
            "**Error in read_file:** gone.txt is not in the served directory",
        )


async def check_search_in_truncated_file(directory, server):
    (directory / "long.txt").write_text("".join(f"This is line {n}.\n" for n in range(1, 5001)))
    async with connect(server, directory) as client:
        first = await call_tool(client, "read_file", path="long.txt")
        assert_contains(
            "This is line 4321.", await query_stored_result(client, first, search="line 4321")
        )


if __name__ == "__main__":
    run_checks(check_markdown_results, check_search_in_truncated_file)
