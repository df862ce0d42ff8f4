"""Private: the container engines' setup, as a step asks for it."""

from typing import List, Optional

from .._host.typed import TypedDict


class ManagedFile(TypedDict):
    path: str
    content: str
    mode: str


class ContainerSetup(TypedDict):
    users: List[str]  # to add to the group docker
    start_docker: bool
    configure: List[str]
    restart: List[str]
    may_restart: bool  # also an engine that runs containers
    files: List[ManagedFile]
    device_links: bool
    cdi: Optional[str]  # the file to generate
