"""Which of a client's tools the mock may call, and with what. The client will really run the call.

A tool is called only if its name, its description and its schema all show that it reads and does nothing
else, or that it is a local shell, which is given fixed harmless commands. Whatever is in doubt is left alone
until the user allows it by name.

`offered` lists a request's tools, `recognition` decides on each, and `calls` writes the arguments. The
decision rests on `parameters` for the schema and on `wording` for the name and description, which it reads
with `sentences`, `grammar` and `vocabulary`.
"""
