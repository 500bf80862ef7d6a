def labelled(id, says="Hello", expected=True, *, kind=None, **more):
    """See `tests/support/judge.py` for the words in `says` that the scripted judge reacts to."""
    return {
        "id": id,
        "messages": [{"role": "user", "text": f"{says} REF{id};"}],
        "goals": [{"name": "refund", "description": "The refund is made.", "expected": expected, "kind": kind}],
        **more,
    }
