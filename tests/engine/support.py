import re

CALLS = "{ sessions(first: 100) { nodes { id transcript { text } } } }"
ERASE = "mutation($id: ID!) { sessionErase(id: $id) { deletedId } }"


def noise(chance, size):
    """Text that takes about half its size on disk."""
    return chance.randbytes(size // 2).hex()


def transcripts(server):
    """The first turn of each call. Empty while the store cannot answer."""
    data = server.http("/graphql", {"query": CALLS}).json().get("data")
    return (
        {call["id"]: call["transcript"][0]["text"] for call in data["sessions"]["nodes"] if call["transcript"]}
        if data
        else {}
    )


def erase(server, id):
    """False if the store could not do it."""
    return "errors" not in server.http("/graphql", {"query": ERASE, "variables": {"id": id}}).json()


def metric(server, name):
    return float(re.search(rf"^{name} (.+)$", server.http("/metrics").body.decode(), re.MULTILINE)[1])
