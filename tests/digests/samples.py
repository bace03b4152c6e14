"""Seeded tool output of each kind, and source code that resembles it."""

import json
import pprint
import random

from distil.compressor.digests import digest

HANDLE = "0a1b2c3d"
NAMES = ["orders", "users", "carts", "stock"]


def shrunk(text, ratio, **options):
    """The digest of `text`, which must exist and be at most `ratio` of its length."""
    short = digest(text, handle=HANDLE, **options)
    assert short is not None
    assert len(short) <= ratio * len(text)
    return short


def lines(*rows):
    return "\n".join(rows) + "\n"


def log(count=120, seed=0):
    draw = random.Random(seed)
    return lines(
        *(
            f"2026-05-01T10:{i // 60:02}:{i % 60:02}Z INFO api GET /{draw.choice(NAMES)}/{1000 + i} 200 "
            f"{10 + i % 40}ms req={draw.getrandbits(32):08x} zone=eu"
            for i in range(count)
        )
    )


LOG_LAYOUTS = {
    "iso": "2026-05-01T{time}.250Z {level:5} [api] {message}",
    "level first": "{level}: 2026-05-01T{time}Z api - {message}",
    "host first": "web-1.prod 2026-05-01T{time}Z {level} {message}",
    "american": "05/01/2026 {time} AM | {level:7} | api | {message}",
    "tomcat": "01-May-2026 {time}.250 {level} [pool-1-thread-2] com.shop.Main {message}",
    "rails": "I, [2026-05-01T{time}.250 #4121] {level:>5} -- : {message}",
    "tabs": "2026-05-01T{time}Z\t{level}\tapi/main.go:7\t{message}",
    "logfmt": 'svc=api lvl={level} t=2026-05-01T{time}Z msg="{message}"',
    "json": '{{"time":"2026-05-01T{time}Z","level":"{level}","pid":4121,"host":"web-1","msg":"{message}"}}',
}


def mixed_log(layout, count=200, seed=0):
    """Four messages in about equal shares, and one failure."""
    draw, rows = random.Random(seed), []
    for i in range(count):
        name, n = draw.choice(NAMES), draw.randrange(999)
        messages = [
            ("INFO", f"GET /api/{name}/{n} 200 {n % 90}ms"),
            ("DEBUG", f"cache miss for key {name}:{n} ttl={i}s"),
            ("DEBUG", f"acquired connection {n} from pool (idle={i % 9})"),
            ("WARN", f"queue depth {n} above soft limit, lag {i}s"),
        ]
        level, message = ("ERROR", f"request {n} failed") if i == 50 else draw.choice(messages)
        rows.append(
            LOG_LAYOUTS[layout].format(time=f"10:{i // 60:02}:{i % 60:02}", level=level, message=message)
        )
    return lines(*rows)


def pytest_run(count=60, seed=0):
    return lines(*(f"tests/test_cart.py::test_total[{seed}-{i}] PASSED [{i:3}%]" for i in range(count)))


def records(count=60, seed=0):
    draw = random.Random(seed)
    return [
        {"id": i, "kind": NAMES[i % 4], "price": 10 + draw.randrange(900) / 10, "error": None, "zone": "eu"}
        for i in range(count)
    ]


def table(count=80, seed=0, delimiter=","):
    rows = [[str(row[name]) for name in ("id", "kind", "price", "zone")] for row in records(count, seed)]
    return lines(*map(delimiter.join, [["id", "kind", "price", "zone"], *rows]))


def hits(count=40, seed=0):
    return lines(
        *(f"services/shop/{NAMES[i // 10 % 4]}.py:{i + 1}:    total_{seed} = add({i})" for i in range(count))
    )


def paths(count=40, seed=0):
    return lines(*(f"./services/shop/{NAMES[i // 10 % 4]}/part_{seed}_{i}.py" for i in range(count)))


def listing(count=30, seed=0):
    return lines(
        *(f"-rw-r--r-- 1 dev staff {100 + i:5} May  1 10:00 part_{seed}_{i}.py" for i in range(count))
    )


def build(count=40, seed=0):
    return lines(*(f"   Compiling crate{i} v1.{seed}.{i}" for i in range(count)))


def training(count=50, seed=0):
    return lines(*(f"Epoch {i + 1}/{count} loss {2 - i / 100:.3f} seed {seed}" for i in range(count)))


def commits(count=12, seed=0):
    draw = random.Random(seed)
    return "\n".join(
        f"commit {draw.getrandbits(160):040x}\nAuthor: Dev <dev@example.com>\n"
        f"Date:   Fri May 1 10:{i % 60:02}:00 2026 +0200\n\n    Change number {i}\n\n"
        f" shop/cart.py | {i + 2} ++-\n 1 file changed, {i + 1} insertions(+), 1 deletion(-)\n"
        for i in range(count)
    )


def page(count=40, seed=0):
    items = [
        f'<li class="nav-item wide"><a href="/p/{i}">Item {i} &amp; {seed}</a></li>' for i in range(count)
    ]
    head = "<head><title>Shop</title><script>var tracker = 1;</script></head>"
    return lines("<!DOCTYPE html>", f"<html>{head}<body><h1>Stock</h1><ul>", *items, "</ul></body></html>")


OUTPUTS = {
    "log": log,
    "tests": pytest_run,
    "indented json": lambda count, seed: json.dumps(records(count, seed), indent=2) + "\n",
    "json lines": lambda count, seed: lines(*map(json.dumps, records(count, seed))),
    "repr": lambda count, seed: pprint.pformat(records(count, seed), width=120) + "\n",
    "table": table,
    "hits": hits,
    "paths": paths,
    "listing": listing,
    "build": build,
    "training": training,
    "commits": commits,
    "page": page,
    "repeats": lambda count, seed: f"waiting for the lock on shard {seed}\n" * count,
}

WRAPPERS = {
    "bare": lambda text: text,
    "claude code": lambda text: f"Exit code 1\n{text}\n<system-reminder>\nMind the date.\n</system-reminder>",
    "codex": lambda text: (
        f"Chunk ID: 1a\nWall time: 0.1 seconds\nProcess exited with code 1\nOutput:\n{text}"
    ),
    "gemini": lambda text: f"<untrusted_context>\nOutput: {text}Exit Code: 1\n</untrusted_context>",
}


def _each(template, count=60):
    return "".join(template.replace("N", str(i)) + "\n" for i in range(count))


SOURCES = {
    "python cases": "CASES = [\n" + _each("    (N, 30, 1.5),") + "]\n",
    "python records": "ROWS = [\n" + _each('    {"id": N, "kind": "a"},') + "]\n",
    "python records on a line": "def rows():\n    return " + json.dumps(records()) + "\n",
    "python log fixture": f'SAMPLE = """\n{log(30)}"""\n',
    "python page": f'PAGE = """\n{page()}"""\n',
    "python repeats": "def drain(queue):\n" + "    queue.pop_front(block=True)\n" * 30,
    "javascript template": f"const expected = `\n{pytest_run(30)}`;\n",
    "javascript records": f"export default {json.dumps(records(), indent=2)};\n",
    "go": "func main() {\n" + _each("\t\tcheck(N)") + "}\n",
    "rust raw string": f'const OUT: &str = r#"\n{build()}"#;\n',
    "c array": "static const int table[] = {\n" + _each("0xN, 0x1N, 0x2N,") + "};\n",
    "c comment": f"/* Prints:\n{log(20)}*/\nint main(void);\n",
    "shell heredoc": f"cat > data.csv <<EOF\n{table()}EOF\n",
    "shell commands": "#!/bin/sh\n" + _each("gcc -O2 -c partN.c -o partN.o"),
    "sql": _each("INSERT INTO stock VALUES (N, 2, 3);"),
    "yaml": "steps:\n" + _each("  - name: step N of many"),
    "yaml block": "expected: |\n" + build() + "name: build\n",
    "dockerfile": "FROM scratch\n" + _each("COPY partN /opt/partN"),
    "assembly": "start:\n" + _each("    mov rN, 1"),
    "settings": _each("WORKER_N_PORT=80N"),
    "package.json": json.dumps({"dependencies": {f"lib{i}": "^1.0.0" for i in range(60)}}, indent=2) + "\n",
    "markdown fence": f"# Output\n\n```\n{log(30)}```\n",
    "markdown checklist": "# Features\n\n" + _each("✓ Feature number N is here"),
    "handwritten html": "<!DOCTYPE html>\n<html>\n"
    + _each('  <div class="row wide">Row N</div>', 90)
    + "</html>\n",
}
