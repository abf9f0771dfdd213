"""The message of `src/message.ts`, with the same checks."""

from typing import Annotated

from pydantic import BaseModel, Field

Id = Annotated[int, Field(ge=0)]
Tags = Annotated[list[Annotated[str, Field(pattern="^[a-z]+$")]], Field(max_length=10)]
Text = Annotated[str, Field(min_length=1, max_length=1000)]


class Message(BaseModel):
    id: Id
    tags: Tags
    text: Text


async def echo(id: Id, tags: Tags, text: Text) -> Message:
    """Returns the message that it is given."""
    return Message(id=id, tags=tags, text=text)
