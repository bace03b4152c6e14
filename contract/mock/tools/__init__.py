"""Which of a client's tools the mock may call, and with what. The client will really run the call.

A tool is called only if its name, its description and its schema all show that it reads and does nothing
else, or that it is a local shell, which is given fixed harmless commands. Whatever is in doubt is left alone
until the user allows it by name.

`offered` lists a request's tools. `wording` reads their names and descriptions with the words of
`vocabulary`, `parameters` reads their schemas, `recognition` decides, and `calls` writes the arguments.
"""
