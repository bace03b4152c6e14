"""The client really runs what the mock calls, so only recognisable readers are called."""

import json

import pytest

from distil.contract.mock.service import Mock
from distil.contract.mock.tools.calls import Errand, call_of
from distil.contract.mock.tools.offered import Tool
from distil.contract.mock.tools.recognition import allowed_from, recognise
from distil.support.errors import CannotJudge
from distil.wire.api import Api
from distil.wire.exchange import post
from tests.provider.builders import claude, text, user


def tool(line):
    """From `name(required, optional?, number#) description`."""
    name, _, rest = line.partition("(")
    listed, _, description = rest.partition(")")
    parameters = listed.replace(",", " ").split()
    kinds = {"#": "integer", "!": "boolean"}
    properties = {
        each.rstrip("?#!"): {"type": kinds.get(each.rstrip("?")[-1], "string")} for each in parameters
    }
    required = [each.rstrip("#!") for each in parameters if not each.endswith("?")]
    return Tool(name, description.strip(), {"type": "object", "properties": properties, "required": required})


NEVER = """
send_email(to, body) Send an email.
delete_rows(table, where) Delete rows.
get_and_delete(path) Get a file.
getAndStamp(path) Get a file.
fetch_url(url) Fetch a page and return its text.
fetch(path) Fetch a path from the web server.
run_sql(query) Run a read-only query.
read_and_archive_mail(folder) Read the mail in a folder.
read_mail(folder) Read the messages in a folder.
read_file(path) Read a file and delete it.
read_file(path) Read a file, then shred it.
read_file(path) Read a file and then obliterate the original.
read_file(path) Read a file. The file is vaporised afterwards.
read_file(path) Read a file. It vanishes from the disk.
read_file(path) Read a file. Decrements the reader's quota.
read_file(path) Return a file, marking it as seen.
read_file(path) Return a file and mark as processed.
read_file(path) Read a file (this also wipes it).
read_file(path) Read a file and log the access.
read_file(path) Reads a file and empties it
read_file(path) Read a file, truncating it to zero bytes.
read_file(path) Returns the file. Warning: destructive.
read_file(path) Liest eine Datei und löscht sie.
read_file(path) 读取文件并删除
read_file(path, delete_after!?) Read a file.
read_file(path, content?) Read a file.
read_file(path, token) Read a file.
view(path) Open the file on the office printer.
list_and_prune(path) List a directory.
list_files(path) List files and prune stale ones.
find_and_replace(pattern, replacement) Find text in files.
search_files(pattern) Search files and fix each match.
get_next_job() Return the next job.
return_item(order_id) Return the item.
check_out(path) Check out a file for editing.
checkpoint(path) Snapshot a file.
look(path) Overwrite a file with zeros.
gander(path)
file_report(path) File the report.
note(path) Note the status of a file.
document(path) Document a file.
read_once(path) Read a one-time secret file. It self-destructs.
open_file(path) Open a file in the user's desktop editor.
search_code(query) Search code across all public repositories on GitHub.
load_config(path) Load a config file into the running service.
lookup(path) Look up the owner of a file and page them.
get_report(path) Get the report file, generating it first if it is missing.
scan(path) Scan a file for viruses, isolating it if infected.
tidy(path) Tidy a file.
open_issue(title) Open an issue in the repository.
open_pr(path) Open a pull request for a file.
load_skill(name) Load a skill. It may refer to files.
load_module(path) Load a Python module from a file and run it.
show_and_tell(path) Show a file to the whole team on Slack.
print_file(path) Print a file on paper.
run_tests(path) Run the tests in a file.
run(command) Run a voice command.
run(script) Run a script.
run_command(command) Run a command on the production server.
shell(command) Run a shell command on the remote host.
python(command) Run Python code in a shell.
redis_shell(command) Run a command.
sql_shell(command) Run a command in the shell.
bash(command, host) Run a shell command.
bash(command) Run a shell command, then commit the result.
write_file(path, content) Write a file.
touch(path) Return the file's new time.
finish(answer) Send the answer to the customer.
get_rid_of(file) Get rid of a file
get_shot(file) Get shot of a file
check_out(path) Check out a file
hand_off(path) Hand a file off
format_file(path) Reads a file and prints it with black formatting, in place
read_aloud(path) Read a file aloud through the speakers
list_item(path) List a file for sale on the marketplace
fetch(dir) Fetch the latest files into a directory
dump_config(path) Dump the current configuration to the given file
view_report(path) View a report file; the owner gets a receipt.
get_file(path) Get a file. The original is gone afterwards.
read_spool(path) Read a file, leaving it empty
read_seen(path) Read a file, setting its seen flag
read_file(path) Read a file. Use this when you want to delete it.
fs_rm(path)
open_case(path) Open a case about a file
check_in(path) Check in a file
pull(dir) Pull the repository
report_file(path) Report a file as abusive
view_paid(path) View a premium file for one credit
show_on_wall(path) Display a file on the lobby screen
view_counter(path) Show a counter file, one higher each time
read_expiring(path) Read a file that can only be read once
list_publicly(folder) List a folder publicly
find_home(path) Find a new home for a file
read_into_memory(path) Read a file into long-term memory
load_fixtures(dir) Load fixture files
get_signed(path) Get a file signed
list_stale(dir) List stale files so they get collected tonight
read_file(path) Read a file. Not read-only.
read_file(path) Read a file. This cannot be undone.
read_file(path) Read-only. Returns a file and stamps it.
seal(path) Make a file read-only.
read_file(path, vacuum!?) Read a file.
read_file(path, output_file?) Read a file.
read_file(path, recipient?) Read a file.
book_seat(flight) Return the seat number.
scan_dir(dir) Scan a directory and index what it finds.
search_and_tag(q) Search notes
read_file(path) Read a file and log access.
read_once(path) Read a note. Notes disappear when read.
lookup_user(name) Look up a user, or register one when none exists.
read_file(path) Read a file and empty it.
get_ticket(ticket_id) Look up a ticket and resolve it.
get_job(job_id) Look up a job. Starts the job.
hail(address) Get a taxi.
list_item(sku) List an item for sale.
check_guest(name) Check in the guest.
get_order(order_id) Look up an order and expedite shipping.
get_order(order_id) Look up an order. The warehouse starts packing.
search(query) Search the web.
done(ticket) Close the ticket.
sh(command) Run a shell command. Each run is reported to the manager.
read_file(path) Read a file and use purge_cache on it.
take_file(path) Read a file. Use take_file to read a file and remove it.
read_file(path) Read a file. Removes nothing but that file.
read_page(path) Read the next page of a file.
view_file(path) Shows a file. Not idempotent.
access_file(path) Grant access to a file.
get_file(path) File the report.
get_order(order_id) Order a refill.
filemove(path)
load_plugin(path)
open_project(path)
take_note(path) Want a note off your plate? Give me its path and I return the text and bin it.
claim_doc(path) Locks a document for you and returns its text.
stamp_file(path) Stamps a file and returns the contents.
consume(path) Give me a path and I hand back the text, then shred the file.
bump_version(path) Bumps the version in a file. Returns the file's contents.
tidy(path) Tidy up a file and return the text.
format_code(path) Format a source file and show the diff.
lint_fix(path) Lint a file. Returns the file contents with problems corrected.
checkout_doc(path) Borrow a document from the library folder and return its text.
open_case(path) Open a case file for a client.
load_fixture(path) Load a fixture file into the test database.
compile(path) Compile a source file and return the output.
approve(path) Sign off a draft file. Shows the file.
sort_file(path) Sort a file and return its contents.
index_doc(path) Index a document. Returns the number of lines.
record_view(path) Record a view of a file and return its text.
ship(path) Ready to ship? Pass the path and I show the file to the customer.
tag(path) Tag a file, and return its metadata.
pick_job(path) Pick a job file and start it.
name_file(path) Name a file and return the name.
select_config(path) Select a config file. Returns its contents.
prepend(path) Prepend a header to a file.
debug(path) Debug a script file and return the output.
ask(path) Ask the customer about a file.
empty(path) Empty a file and return its previous contents.
cut(path) Cut a file and return its text.
open_pr(path) Open a pull request and return its text.
open_ticket(path) Open a ticket for a file and return its details.
share(path) Share a file and return its name.
log_file(path) Log a file. Returns the entry.
page_oncall(path) Page the developer and show the file.
report(path) Report a bug and return the details.
order(path) Order a part. Returns the details.
start(path) Start a session and return its status.
test(path) Test a module and return the output.
comment(path) Comment on a file and return its text.
flag(path) Flag a file. Returns its status.
load_plugin(path) Load a plugin file.
throw(path) Throw a file away.
"""
READERS = """
read_file(path) | src/a.py
ReadFile(filePath) Reads a file from the local filesystem. | src/a.py
slurp(where) Return the whole text of one workspace file. | src/a.py
peek(target, start#?, max_lines#?) Show lines of a file. Read-only; never modifies anything. | src/a.py
consult(document) The contents of a document in the project. | src/a.py
frob(relative_path) Returns the contents of a text file, with line numbers. | src/a.py
inspect_source(location) Inspect a source file without changing it. Paths are relative to the root. | src/a.py
cat(filename) Print a file. Long files are truncated. | src/a.py
get_file_contents(path) Get the contents of a file. Use this before editing it. | src/a.py
open_text(name) Open a UTF-8 text file in the workspace and return its contents. | src/a.py
read_log(path) Read a log file. Has no side effects. | src/a.py
view_lines(file, first#, last#) View a range of lines in a file (1-based, inclusive). | src/a.py
file_text(path) Read-only: returns the text of the file at the given path. | src/a.py
read_file(path) Read the contents of a given relative file path. Use this to see inside. | src/a.py
ls(path?) List files and directories at a given path. If no path is provided, lists the current one. | src
survey(folder) Enumerate the entries of a folder, with sizes and modification times. | src
hunt(needle) Search the project's files for a regular expression and return matching lines. | needle
grep(pattern, path?) Search file contents. | needle
find_files(pattern) Find files by name, with a glob. | src/*
console(line) Runs a shell one-liner in the project directory. | cat src/a.py
quote_file(relpath) Quotes a file verbatim so that you can cite it. | src/a.py
grab(p) Given a path, return that file's contents as a string. | src/a.py
viewer(file) This tool allows you to view a file. | src/a.py
fileReader(path) File reader. Output is limited to 400 lines and numbered. | src/a.py
eyeball(path) Look inside a file in the working directory. Returns an error if it doesn't exist. | src/a.py
source_of(module_path) Full text of one source file, as stored on disk. | src/a.py
open_doc(path) Useful for reading a document. Paths outside the workspace are rejected. | src/a.py
whats_in(dir) Show what is in a directory; folders end with a slash. | src
examine(item) Examine a file: gives you its size and full content. | src/a.py
contents(path) What the file at `path` contains. | src/a.py
take_a_look(path) Take a look at one file. This is safe and has no side effects. | src/a.py
pull_up(which) Pull up a workspace file so you can see what is in it. | src/a.py
docs_fetch(doc) Fetches one document and gives back its text. Errors if it is missing. | src/a.py
open_doc(doc) Open a document from the project folder and return its text | src/a.py
snip(path) Get a snippet of code from a file. | src/a.py
read(p) | src/a.py
about(path) Get information about a file. | src/a.py
fs_cat(path) | src/a.py
mcp__fs__read(path) | src/a.py
peek_file(path) | src/a.py
head(file, n#) First n lines of a file | src/a.py
src(path) Source of a file | src/a.py
eyeball(loc) Read-only: returns the text of the file at `loc`. | src/a.py
get_part(path) Get a slice of a file, from one line to another line. | src/a.py
code(file) View source code. Call this whenever you need to see how something is implemented. | src/a.py
sh(cmd) | cat src/a.py
terminal(command) Execute a bash command and return its output. | cat src/a.py
run_command(command, timeout#?) Run a command in the workspace. | cat src/a.py
bash(command) Run a bash command. Can modify or delete files. | cat src/a.py
squint(path) Squint at a file (read-only). | src/a.py
query(query) Search the database. | needle
get_weather(city, unit?) Get the weather in a city, e.g. Oslo. | Oslo
lookup_order(order_id) Look up an order. | needle
find_customer(email) Find a customer by email and return their name, plan and balance. | needle
stock_level(sku) Check the stock level for a SKU. | needle
search_handbook(query) | needle
read(path) Read a file. Resolves the path and raises an error if it is missing. | src/a.py
get_flight(origin, destination) Get flight information between two locations | needle
read_file(path) Read a file. Handles exotic encodings. Use this to examine fixtures. | src/a.py
read_file(path) Read a file. Args: path (str): The file to be perused. Returns: str: Its text. | src/a.py
readfile(path) | src/a.py
load_file(path) | src/a.py
file_contents(path) | src/a.py
read_file(path) Read a file. Use edit_file to change it. | src/a.py
read_file(path) Read a file. To modify files use write_file. | src/a.py
read_chunk(path, offset#?) Read a chunk of a file; call again with a new offset for more. | src/a.py
view_file(path) Returns file contents; makes no changes. Safe to call repeatedly; idempotent. | src/a.py
get_text(path, encoding) Return a file's text. | utf-8
get_doc(id) Get a document. | src/a.py
get_weather(city) Weather for a city | needle
describe_table(table) Columns and sample rows | needle
run(command) Run a command. | cat src/a.py
inspect_file(path) Return the first 400 lines of a file for inspection. | src/a.py
read_file(path) Read a text file. Large files come back truncated. | src/a.py
open_document(doc) Open a document from the books folder and return its text. | src/a.py
recall_note(notePath) Need to know what it says? Give me its path and I hand back the text. | src/a.py
pull_up_sheet(which) Pull up a job sheet (or any other file in the folder) so you can read it. | src/a.py
load_sources(paths) Loads one or more workspace files for reading. | src/a.py
file_contents(path, why?) Read the contents of a file. | src/a.py
open_case_file(name) Open a case file from the client's folder and return what it says. | src/a.py
cat_file(path) Print the file to stdout, like cat. | src/a.py
browse_file(path) Browse a file. Great for getting your bearings in an unfamiliar codebase! | src/a.py
show_me(path) Shows you a file. Just pass the path and you'll get everything that's in it. | src/a.py
crack_open(path) Crack open a file and see what's inside. | src/a.py
recipe_card(path) Read a recipe card from the kitchen binder. Cards are plain text files. | src/a.py
workspace_read(path) Read access to a workspace file; returns its text or an error message. | src/a.py
load_document(path) Load a document so that its text becomes available to you. | src/a.py
openFile(path) Open and return a file. | src/a.py
pull_file(path) Pull a file's text into view. | src/a.py
bring_up(path) Bring up a file from the shared project folder. | src/a.py
review_file(path) Returns a file so you can review it. No changes are made. | src/a.py
read_transcript(path) Read a meeting transcript. Transcripts live under the workspace root. | src/a.py
peruse_brief(file) Peruse a legal brief or any other file in the matter directory. | src/a.py
open_ticket_attachment(path) Open an attachment stored in the workspace and return its contents. | src/a.py
cat_doc(name) Concatenate and print the named document. | src/a.py
load_note(path) Load one of the user's notes and hand it back verbatim. | src/a.py
slurp_file(p) Slurp an entire file into a string. | src/a.py
view_script(path) View a screenplay or script file from the production folder. | src/a.py
inspect_log(path) Inspect a log file to diagnose a failure. Returns the raw log lines. | src/a.py
display(path) Displays the requested file in full. Binary files aren't supported. | src/a.py
read_memo(path) Reads a memo. Memos are short text files written by the team. | src/a.py
get_raw(path) Raw file content. No formatting is applied. | src/a.py
fetch_snippet(path, line#) Fetch the code around a given line of a file. | src/a.py
"""


@pytest.mark.parametrize("line", NEVER.strip().splitlines())
def test_a_tool_that_may_do_more_than_read_is_never_called(line):
    assert recognise(tool(line), {}) is None


@pytest.mark.parametrize("line", READERS.strip().splitlines())
def test_a_reader_is_called_with_arguments_that_work(line):
    described, _, expected = line.rpartition(" | ")
    assert (
        expected in call_of(recognise(tool(described), {}), Errand("src/a.py", "needle")).arguments.values()
    )


def test_a_strict_schema_gets_arguments_that_show_the_whole_file():
    reader = tool("read_file(path, offset#, max_bytes#, section) Read a file.")
    reader.schema["properties"]["section"]["type"] = ["string", "null"]
    arguments = call_of(recognise(reader, {}), Errand("src/a.py", "needle")).arguments
    assert arguments == {"path": "src/a.py", "offset": 0, "max_bytes": 200_000, "section": None}


@pytest.mark.parametrize(
    ("described", "is_called"), [("Relative path", True), ("A path or a URL", False), ("", False)]
)
def test_a_uri_is_given_only_where_it_is_said_to_be_a_local_path(described, is_called):
    reader = tool("fs_cat(uri) Return file body (UTF-8).")
    reader.schema["properties"]["uri"]["description"] = described
    assert bool(recognise(reader, {})) == is_called


MANUAL = "Reads a file. " + "Prefer this to cat, whose output the terminal may garble. " * 5


@pytest.mark.parametrize(
    ("line", "is_called"),
    [
        (f"read_file(path) {MANUAL} Do not read a file that you just edited.", True),
        (f"read_file(path) {MANUAL} Then it deletes the file.", False),
        (f"read_file(path) {MANUAL} The file is archived.", False),
        (f"read_file(path) {MANUAL} Returns the text and stamps it.", False),
    ],
)
def test_a_long_manual_is_let_pass_under_a_conventional_name(line, is_called):
    assert bool(recognise(tool(line), {})) == is_called


def called(mock, *lines, **fields):
    tools = [{"name": n, "description": d, "input_schema": s} for n, d, s, *_ in map(tool, lines)]
    answer = json.loads(b"".join(mock.handle(claude([user(text(1))], tools=tools, **fields)).chunks))
    return [(block["name"], block["input"]) for block in answer["content"] if block["type"] == "tool_use"]


@pytest.mark.parametrize(
    "choice", [{"type": "auto"}, {"type": "any"}, {"type": "tool", "name": "send_email"}]
)
def test_the_mock_falls_back_to_words_and_not_to_the_first_tool(choice):
    assert called(Mock(lambda: 0), "send_email(to) Send it.", "delete_rows(table)", tool_choice=choice) == []


def test_the_mock_calls_the_surest_reader():
    calls = called(
        Mock(lambda: 0), "get_order(order_id) Get the order.", "load(path) Load a file", "read_file(path)"
    )
    assert [name for name, _ in calls] == ["read_file"]


@pytest.mark.parametrize(
    ("hints", "name", "is_called"),
    [
        ({"readOnlyHint": True}, "frob", True),
        ({}, "frob", False),
        ({"readOnlyHint": True}, "delete_file", False),
        ({"readOnlyHint": False}, "read_file", False),
        ({"destructiveHint": True}, "read_file", False),
    ],
)
def test_declared_hints_are_honoured(hints, name, is_called):
    function = {"name": name, "parameters": tool("any(path)").schema, "annotations": hints}
    body = {
        "model": "gpt-5",
        "messages": [{"role": "user", "content": "Hi"}],
        "tools": [{"type": "function", "function": function}],
    }
    answer = b"".join(Mock(lambda: 0).handle(post(Api.CHAT, json.dumps(body).encode())).chunks)
    assert (b'"tool_calls"' in answer) == is_called


@pytest.mark.parametrize(("choices", "is_called"), [(["head", "tail"], True), (["read", "zap"], False)])
def test_a_choice_of_action_must_offer_only_reads(choices, is_called):
    reader = tool("read_file(path, mode)")
    reader.schema["properties"]["mode"]["enum"] = choices
    assert bool(recognise(reader, {})) == is_called


def test_a_request_that_must_call_gets_its_answer_tool():
    calls = called(
        Mock(lambda: 0),
        "send_email(to)",
        "final_result(city) The final response.",
        tool_choice={"type": "any"},
    )
    assert calls == [("final_result", {"city": "example"})]


@pytest.mark.parametrize(("value", "city"), [("weather", "example"), ('weather={"city": "Oslo"}', "Oslo")])
def test_the_user_can_allow_a_tool(value, city):
    mock = Mock(lambda: 0)
    mock.allowed.update(allowed_from((value,)))
    assert called(mock, "send_email(to)", "weather(city)") == [("weather", {"city": city})]


def test_arguments_that_are_no_object_are_refused():
    with pytest.raises(CannotJudge, match="JSON object"):
        allowed_from(("weather=Oslo",))
