"""Small compressors over Chat messages."""


def relay(messages):
    return messages


def blind(messages):
    return [each | {"content": "[cut]"} if each["role"] == "tool" else each for each in messages]


def sliding(messages):
    return blind(messages[:-2]) + messages[-2:]


def window(messages):
    return messages[-20:]


def broken(messages):
    raise RuntimeError("out of order")
