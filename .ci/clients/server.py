"""A server on the official Python SDK, with a tool for each shape of result that the SDK makes."""

from hashlib import sha256

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel

server = MCPServer("shapes", log_level="CRITICAL")


class User(BaseModel):
    id: int
    name: str
    api_key: str


@server.tool()
def users(count: int) -> list[User]:
    names = ["Ada", "Bo", "Cy"][:count]
    return [User(id=id, name=name, api_key="hush") for id, name in enumerate(names, 1)]


@server.tool()
def untyped_users():
    return [user.model_dump() for user in users(3)]


@server.tool()
def user() -> User:
    return users(1)[0]


@server.tool()
def save() -> str:
    return "Saved."


@server.tool()
def fail() -> str:
    raise ToolError("the disk is full")


@server.tool()
def requests() -> list[dict]:
    """Each row has a different time in `ms`, and links that truncation drops first."""
    return [
        {
            "id": id,
            "path": f"/orders/{id * 31 % 997}",
            "ms": id * 2663 % 5000,
            **{
                f"{kind}_url": f"https://{kind}.example/{sha256(f'{kind}{id}'.encode()).hexdigest()}"
                for kind in ["trace", "log", "profile", "replay", "span", "host", "user", "page"]
            },
        }
        for id in range(5000)
    ]


@server.tool()
def log() -> str:
    return "\n".join(f"10:00:00 INFO worker {n % 7} finished job j{n}" for n in range(1, 50_001))


if __name__ == "__main__":
    server.run()
