"""Small compressors over Chat messages."""

import secrets


def _with_results(messages, shorten, spare=0):
    results = [at for at, message in enumerate(messages) if message["role"] == "tool"]
    old = set(results[: max(0, len(results) - spare)])
    return [
        each | {"content": shorten(each["content"])} if at in old else each
        for at, each in enumerate(messages)
    ]


def cut(messages):
    return _with_results(messages, lambda text: text[:20] + " [cut]")


def cut_shorter(messages):
    return _with_results(messages, lambda text: text[:10] + " [cut]")


def aged(messages):
    return _with_results(messages, lambda text: "[old]", spare=10)


def when_large(messages):
    return cut(messages) if len(str(messages)) > 300_000 else messages


def sliding(messages):
    return messages if len(messages) < 20 else messages[:2] + messages[4:]


def random_handles(messages):
    return _with_results(messages, lambda text: f"[handle={secrets.token_hex(8)}]")


def hostile(messages):
    return _with_results(messages, lambda text: "\x1b[2J\ud83d \r\n::error::x\n##[error]y")


def nothing(messages):
    return messages


def broken(messages):
    raise RuntimeError("out of order")
