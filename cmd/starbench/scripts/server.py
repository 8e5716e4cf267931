from fastmcp import FastMCP
from pydantic import BaseModel

mcp = FastMCP("server")


class Sum(BaseModel):
    sum: int


class User(BaseModel):
    id: int
    name: str
    email: str
    score: float
    active: bool


class Users(BaseModel):
    users: list[User]


# The tools are async, so that FastMCP does not dispatch each call to a worker thread.
@mcp.tool
async def add(a: int, b: int) -> Sum:
    """Add two integers."""
    return Sum(sum=a + b)


@mcp.tool
async def users(count: int) -> Users:
    """List users."""
    return Users(users=[
        User(id=i, name=f"user {i}", email=f"user{i}@example.com", score=i / 2, active=i % 2 == 0)
        for i in range(count)
    ])


@mcp.tool
async def revision() -> str:
    """Return the revision of this file that is loaded."""
    return "revision-0"


if __name__ == "__main__":
    mcp.run()
