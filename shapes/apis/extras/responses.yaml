# OpenAI Responses. `__init__.py` explains the keys. The shapes are those of the SDK's types, and of Codex.

# Settings

sampling:
  models: &older [gpt-5.4]
  thinking: false
  fields: {temperature: 0, top_p: 0}
log-probabilities:
  models: *older
  thinking: false
  fields: {top_logprobs: 1, include: [message.output_text.logprobs]}
  says:
    - type: message
      id: msg_$id
      role: assistant
      status: completed
      content:
        - type: output_text
          text: "Yes"
          annotations: []
          logprobs: [{token: "Yes", bytes: [89, 101, 115], logprob: -0.25, top_logprobs: []}]
user-id:
  fields: {user: 5f1c9e0a7b, safety_identifier: 9d2b7c41, metadata: {team: billing}}
service-tier:
  fields: {service_tier: flex}
  reports: {service_tier: flex, completed_at: 1798761601}
limits:
  fields: {truncation: auto, max_tool_calls: 20, background: false}
verbosity:
  fields: {text: {verbosity: low}}
moderation:
  fields: {moderation: {model: omni-moderation-latest, policy: {input: {mode: score}, output: {mode: score}}}}
reasoning-options:
  models: &newer [gpt-6.3-astra, gpt-5.6-sol]
  thinking: true
  fields: {reasoning: {summary: detailed, context: all_turns, mode: standard}}
  reports: {usage: {output_tokens_details: {reasoning_tokens: 3}}}
highest-effort:
  thinking: true
  fields: {reasoning: {effort: xhigh}, max_output_tokens: 128000}
account-headers:
  headers: {openai-organization: org-0a1b2c3d, openai-project: proj_0a1b2c3d, openai-beta: responses=experimental}
explicit-cache-mode:
  models: *newer
  fields: {prompt_cache_options: {mode: explicit}}
cache-diagnostics:
  models: *newer
  fields: {prompt_cache_options: {comparison_response_id: resp_0earlier}}
  reports: {prompt_cache_diagnostics: {type: comparison_response_not_found}}
stream-options:
  streamed: true
  fields: {stream_options: {include_obfuscation: false}}
stored-prompt:
  fields: {prompt: {id: pmpt_0a1b2c3d, version: "2", variables: {team: billing}}}
output-format:
  fields:
    text:
      format:
        type: json_schema
        name: finding
        description: What was found.
        strict: true
        schema: {type: object, properties: {cause: {type: string}}, required: [cause], additionalProperties: false}
  text: &json '{"cause": "a timeout"}'
json-mode:
  apart: [calls]
  fields: {text: {format: {type: json_object}}}
  asks: [{type: input_text, text: Answer in JSON.}]
  text: *json
one-call-at-a-time:
  apart: [calls]
  fields: {parallel_tool_calls: false, tool_choice: auto}
any-tool:
  fields: {tool_choice: required}
  calls: always
named-tool:
  fields: {tool_choice: {type: function, name: bash}}
  calls: always
allowed-tools:
  apart: [calls]
  fields: {tool_choice: {type: allowed_tools, mode: auto, tools: [{type: function, name: bash}]}}
no-tools:
  fields: {tools: null}
  calls: never
no-system-text:
  fields: {instructions: null}
codex-metadata:
  fields: {client_metadata: {x-codex-turn-metadata: '{"request_kind":"turn"}'}}
  headers: {x-codex-window-id: "0a1b2c3d:0", x-codex-parent-thread-id: 4e5f6a7b, x-openai-subagent: review,
            x-client-request-id: 0a1b2c3d}
  sends:
    - {type: message, id: msg_$id, role: developer, content: [{type: input_text, text: The sandbox is read-only.}],
       internal_chat_message_metadata_passthrough: {turn_id: $id, create_time: 1798761600.5}}
chatgpt-login:
  streamed: true
  alone: true
  headers: {chatgpt-account-id: 0a1b2c3d-0000-4000-8000-4e5f6a7b8c9d, session-id: $id, thread-id: $id}

# Tools that the client runs

strict-tool:
  fields:
    tools:
      - {type: function, name: set_alarm, strict: true,
         parameters: {type: object, properties: {at: {type: [string, "null"]}}, required: [at], additionalProperties: false}}
  says: [{type: function_call, id: fc_$id, call_id: call_$id, name: set_alarm, arguments: "{\n  \"at\": null\n}", status: completed}]
  answers: [{type: function_call_output, id: fco_$id, call_id: call_$id, output: "", status: completed}]
result-of-many-blocks:
  says: [{type: function_call, id: fc_$id, call_id: call_$id, name: grep, arguments: '{"pattern": "retry"}', status: completed}]
  answers:
    - type: function_call_output
      call_id: call_$id
      output:
        - {type: input_text, text: $output}
        - {type: input_file, filename: report.pdf, file_data: "data:application/pdf;base64,$pdf"}
        - {type: input_text, text: That was all.}
grammar-tool:
  fields:
    tools:
      - {type: custom, name: note, format: {type: text}}
      - {type: custom, name: sql, description: Run a query., format: {type: grammar, syntax: lark, definition: 'start: "SELECT " /.+/'}}
  says: [{type: custom_tool_call, id: ctc_$id, call_id: call_$id, name: sql, input: SELECT 1}]
  answers: [{type: custom_tool_call_output, id: ctco_$id, call_id: call_$id, output: $output}]
namespace:
  fields:
    tools:
      - type: namespace
        name: mcp__tickets
        description: The ticket tracker.
        tools:
          - {type: function, name: find, description: Find tickets., strict: false, parameters: &empty {type: object, properties: {}}}
          - {type: custom, name: query}
  says:
    - {type: function_call, id: fc_$id, call_id: call_$id, namespace: mcp__tickets, name: find, arguments: "{}", status: completed}
    - {type: custom_tool_call, id: ctc_$id, call_id: call_2$id, namespace: mcp__tickets, name: query, input: open}
  answers:
    - {type: function_call_output, call_id: call_$id, namespace: mcp__tickets, name: find, output: No tickets.}
    - {type: custom_tool_call_output, call_id: call_2$id, output: None are open.}
# Its parameters have the names of keywords, and one definition refers to itself.
awkward-schema:
  fields:
    tools:
      - type: function
        name: file_ticket
        strict: false
        parameters:
          type: object
          properties:
            title: {type: string, maxLength: 80}
            type: {type: string, enum: [bug, task]}
            default: {type: boolean}
            format: {type: string, pattern: "^[a-z]+"}
            required: {type: array, items: {type: string}, minItems: 1}
            weight: {type: number, minimum: 0, maximum: 1}
            priority: {type: integer, enum: [1, 2, 3], default: 0, examples: [2]}
            due: {oneOf: [{const: never}, {type: string, format: date}], description: When it is due.}
            cost: {type: [number, "null"], exclusiveMinimum: 0, multipleOf: 0.5}
            labels: {type: object, additionalProperties: {type: string}, propertyNames: {maxLength: 20}}
            links: {type: array, items: {allOf: [{type: string, format: uri}]}, uniqueItems: true}
            context: {type: object, properties: {}, required: []}
            parent: {$ref: "#/$defs/Ticket"}
          required: [title]
          $defs:
            Ticket: {type: object, properties: {id: {type: integer}, parent: {$ref: "#/$defs/Ticket"}}}
# Some proxies treat a tool specially by its name, and clients may list such a tool themselves.
familiar-tool-names:
  fields:
    tools:
      - {type: function, name: headroom_retrieve, strict: false, parameters: *empty}
      - {type: function, name: litellm_web_search, strict: false, parameters: *empty}
      - {type: function, name: WebSearch, strict: false, parameters: *empty}
client-tool-search:
  fields:
    tools:
      - {type: tool_search, execution: client, description: Find tools.,
         parameters: {type: object, properties: {goal: {type: string}}}}
  says:
    - {type: tool_search_call, id: tsc_$id, call_id: call_$id, execution: client, arguments: {goal: page}, status: completed}
  answers:
    - {type: tool_search_output, call_id: call_$id, execution: client, status: completed,
       tools: [{type: function, name: page_oncall, defer_loading: true, strict: false, parameters: *empty}]}
added-tools:
  models: *newer
  sends:
    - {type: additional_tools, id: at_$id, role: developer,
       tools: [{type: function, name: roll_back, strict: false, parameters: *empty}]}
shell-tool:
  fields:
    tools: [{type: shell, environment: {type: local, skills: [{name: logs, description: Read logs., path: /srv/skills/logs}]}}]
  says:
    - {type: shell_call, id: sh_$id, call_id: call_$id, status: completed,
       action: {commands: [cat job.log, sleep 99], timeout_ms: 1000, max_output_length: 8000}}
  answers:
    - type: shell_call_output
      call_id: call_$id
      max_output_length: 8000
      output:
        - {stdout: $output, stderr: "", outcome: {type: exit, exit_code: 0}}
        - {stdout: "", stderr: Killed., outcome: {type: timeout}}
patch-tool:
  fields: {tools: [{type: apply_patch}]}
  says:
    - {type: apply_patch_call, id: apc_$id, call_id: call_$id, status: completed,
       operation: {type: update_file, path: job.py, diff: "@@\n-x = 1\n+x = 2\n"}}
    - {type: apply_patch_call, id: apc_2$id, call_id: call_2$id, status: completed,
       operation: {type: create_file, path: new.py, diff: "+y = 1\n"}}
    - {type: apply_patch_call, id: apc_3$id, call_id: call_3$id, status: completed, operation: {type: delete_file, path: old.py}}
  answers:
    - {type: apply_patch_call_output, call_id: call_$id, status: failed, output: The context does not match.}
    - {type: apply_patch_call_output, call_id: call_2$id, status: completed}
    - {type: apply_patch_call_output, call_id: call_3$id, status: completed}
computer-tool:
  fields: {tools: [{type: computer}]}
  says:
    - type: computer_call
      id: cu_$id
      call_id: call_$id
      status: completed
      actions: [{type: click, button: left, x: 0, y: 12}, {type: screenshot}]
      pending_safety_checks: [&check {id: cu_sc_$id, code: sensitive_domain, message: Check the page.}]
  answers:
    - {type: computer_call_output, call_id: call_$id, acknowledged_safety_checks: [*check],
       output: {type: computer_screenshot, image_url: "data:image/png;base64,$png"}}
call-from-program:
  models: *newer
  fields:
    tools:
      - {type: programmatic_tool_calling}
      - {type: function, name: count_rows, strict: false, parameters: *empty, allowed_callers: [programmatic],
         output_schema: {type: object, properties: {rows: {type: integer}}}}
  says:
    - {type: program, id: prog_$id, call_id: call_2$id, code: text(await tools.count_rows()), fingerprint: $seal}
    - {type: function_call, id: fc_$id, call_id: call_$id, name: count_rows, arguments: "{}", status: completed,
       caller: &program {type: program, caller_id: call_2$id}}
  answers: [{type: function_call_output, call_id: call_$id, output: '{"rows": 3}', caller: *program}]
long-result-for-a-program:
  models: *newer
  fields:
    tools:
      - {type: programmatic_tool_calling}
      - {type: function, name: dump_jobs, strict: false, parameters: *empty, allowed_callers: [programmatic]}
  says:
    - {type: program, id: prog_$id, call_id: call_2$id, code: text((await tools.dump_jobs()).length), fingerprint: $seal}
    - {type: function_call, id: fc_$id, call_id: call_$id, name: dump_jobs, arguments: "{}", status: completed, caller: *program}
  answers: [{type: function_call_output, call_id: call_$id, output: $output, caller: *program}]

# Tools that the provider runs

web-search:
  apart: [search]
  fields:
    include: [web_search_call.action.sources]
    tools:
      - {type: web_search, search_context_size: low, external_web_access: false, search_content_types: [text],
         filters: {allowed_domains: [example.com]},
         user_location: {type: approximate, city: Lyon, region: Rhône, country: FR, timezone: Europe/Paris}}
  says:
    - {type: web_search_call, id: ws_$id, status: completed,
       action: {type: search, queries: [exit code 137], sources: [{type: url, url: "https://example.com/"}]}}
    - {type: web_search_call, id: ws_2$id, status: completed, action: {type: open_page, url: "https://example.com/"}}
    - {type: web_search_call, id: ws_3$id, status: completed,
       action: {type: find_in_page, url: "https://example.com/", pattern: "137"}}
  reports:
    tool_usage:
      web_search: {num_requests: 1}
      image_gen: {input_tokens: 0, output_tokens: 0, total_tokens: 0, input_tokens_details: {image_tokens: 0, text_tokens: 0}}
older-web-search:
  models: *older
  apart: [search]
  fields: {tools: [{type: web_search_preview, search_context_size: low}]}
file-search:
  fields:
    include: [file_search_call.results]
    tools:
      - {type: file_search, vector_store_ids: [vs_0a1b2c3d], max_num_results: 4,
         ranking_options: {ranker: auto, score_threshold: 0.5},
         filters: {type: and, filters: [{type: eq, key: team, value: billing}]}}
  says:
    - {type: file_search_call, id: fs_$id, status: completed, queries: [nightly job],
       results: [{file_id: file-$id, filename: runbook.md, score: 0.9, text: $output, attributes: {team: billing}}]}
    - type: message
      id: msg_$id
      role: assistant
      status: completed
      phase: commentary
      content:
        - {type: output_text, text: "It runs at midnight. ",
           annotations: [{type: file_citation, file_id: file-$id, filename: runbook.md, index: 20}]}
        - {type: output_text, text: See the runbook., annotations: [{type: file_path, file_id: file-$id, index: 0}]}
code-interpreter:
  fields:
    include: [code_interpreter_call.outputs]
    tools:
      - {type: code_interpreter, container: {type: auto, file_ids: [file-0a1b2c3d], memory_limit: 4g, network_policy: {type: disabled}}}
  says:
    - {type: code_interpreter_call, id: ci_$id, status: completed, container_id: cntr_$id, code: "plot(read('job.log'))",
       outputs: [{type: logs, logs: $output}, {type: image, url: "https://example.com/plot.png"}]}
    - type: message
      id: msg_$id
      role: assistant
      status: completed
      phase: commentary
      content:
        - type: output_text
          text: Here is the plot.
          annotations:
            - {type: container_file_citation, container_id: cntr_$id, file_id: cfile_$id, filename: plot.png,
               start_index: 12, end_index: 16}
hosted-shell:
  fields:
    tools: [{type: shell, environment: {type: container_auto, skills: [{type: skill_reference, skill_id: skill_0a1b, version: "1"}]}}]
  says:
    - {type: shell_call, id: sh_$id, call_id: call_$id, status: completed, action: {commands: [ls]},
       environment: {type: container_reference, container_id: cntr_$id}}
    - {type: shell_call_output, id: sho_$id, call_id: call_$id, status: completed,
       output: [{stdout: job.log, stderr: "", outcome: {type: exit, exit_code: 0}}]}
image-generation:
  fields:
    tools:
      - {type: image_generation, model: gpt-image-2, action: generate, size: 1024x1024, quality: low, background: opaque,
         output_format: png, moderation: low, partial_images: 1}
  says:
    - {type: image_generation_call, id: ig_$id, status: completed, result: $png, revised_prompt: A grey chart.,
       action: generate, size: 1024x1024, quality: low, background: opaque, output_format: png}
hosted-tool-search:
  fields:
    tools:
      - {type: tool_search}
      - &deferred {type: function, name: mute_alert, defer_loading: true, strict: false, parameters: *empty}
  says:
    - {type: tool_search_call, id: tsc_$id, call_id: null, execution: server, arguments: {paths: [mute_alert]}, status: completed}
    - {type: tool_search_output, id: tso_$id, call_id: null, execution: server, status: completed, tools: [*deferred]}
mcp:
  fields:
    tools:
      - {type: mcp, server_label: wiki, server_url: "https://example.com/mcp", server_description: Our wiki.,
         authorization: dummy, headers: {x-team: billing}, allowed_tools: [find_page, purge],
         require_approval: {never: {tool_names: [find_page]}}}
      - {type: mcp, server_label: drive, connector_id: connector_googledrive, authorization: dummy, require_approval: never}
  says:
    - {type: mcp_list_tools, id: mcpl_$id, server_label: wiki,
       tools: [{name: find_page, description: Find a page., input_schema: *empty, annotations: {read_only: true}}]}
    - {type: mcp_list_tools, id: mcpl_2$id, server_label: drive, tools: [], error: The token has expired.}
    - {type: mcp_call, id: mcp_$id, server_label: wiki, name: find_page, arguments: '{"title": "Nightly job"}',
       output: $output, status: completed}
    - {type: mcp_call, id: mcp_2$id, server_label: wiki, name: find_page, arguments: "{}", status: failed,
       error: {type: mcp_protocol_error, code: -32602, message: A title is needed.}}
    - {type: mcp_approval_request, id: mcpr_$id, server_label: wiki, name: purge, arguments: "{}"}
  answers: [{type: mcp_approval_response, approval_request_id: mcpr_$id, approve: false, reason: Not today.}]

# Content

image-sources:
  asks:
    - {type: input_image, image_url: "https://example.com/chart.png", detail: low}
    - {type: input_image, image_url: "data:image/webp;base64,$webp", detail: original}
    - {type: input_image, file_id: file-$id, detail: high}
file-sources:
  asks: [{type: input_file, file_url: "https://example.com/report.pdf"}, {type: input_file, file_id: file-$id, detail: low}]
large-image:
  alone: true
  asks: [{type: input_image, image_url: "data:image/png;base64,$large_png", detail: auto}]
plain-messages:
  sends:
    - {role: assistant, content: I pass this on., phase: commentary}
    - {role: system, content: Be brief.}
    - {type: message, role: user, status: completed, content: [{type: input_text, text: It failed again.}]}
later-system-message:
  says: [{type: function_call, id: fc_$id, call_id: call_$id, name: grep, arguments: '{"pattern": "TODO"}', status: completed}]
  answers:
    - {type: function_call_output, call_id: call_$id, output: No match.}
    - {role: system, content: Half of the budget is left.}
  apart: [calls]
item-reference:
  fields: {store: true}
  sends: [{type: item_reference, id: msg_$id}, {role: user, content: Go on from there.}]
agent-message:
  models: *newer
  sends:
    - {type: agent_message, id: amsg_$id, author: /root/audit, recipient: /root,
       content: [{type: input_text, text: The audit found nothing.}, {type: encrypted_content, encrypted_content: $seal}]}
configuration-update:
  models: [gpt-6.3-astra]
  sends: [{type: configuration_update, reasoning: {effort: high}}]
long-reasoning:
  thinking: true
  says:
    - {type: reasoning, id: rs_$id, encrypted_content: $seal, content: [{type: reasoning_text, text: The log ends early.}],
       summary: [{type: summary_text, text: "**Reading** the log."}, {type: summary_text, text: "**Checking** the limit."}]}
    - {type: message, id: msg_$id, role: assistant, status: completed, phase: commentary,
       content: [{type: output_text, text: I will check the limit., annotations: []}]}

# Endings

output-limit:
  says: [{type: function_call, id: fc_$id, call_id: call_$id, name: grep, arguments: '{"pattern": "ret', status: incomplete}]
  ends: {status: incomplete, incomplete_details: {reason: max_output_tokens}}
content-filter:
  ends: {status: incomplete, incomplete_details: {reason: content_filter}}
refusal:
  says:
    - {type: message, id: msg_$id, role: assistant, status: completed, content: [{type: refusal, refusal: I cannot help with that.}]}
  ends: {status: completed}

# Other forms and endpoints, and the transport

# The last request again, under another setting. A cache of replies has to tell the two apart.
another-limit:
  posts: {path: /v1/responses, adds: {max_output_tokens: 9000}}
string-input:
  posts: {path: /v1/responses, body: {model: $model, input: "What is error $id?"}}
conversation:
  posts: {path: /v1/responses, body: {model: $model, conversation: conv_$id, input: [{role: user, content: Go on with $id.}]}}
background:
  posts:
    path: /v1/responses
    body: {model: $model, background: true, stream: true, store: true, input: Take your time over $id.}
    ends: {background: true}
warm-up:
  models: *newer
  posts: {path: /v1/responses, adds: {prompt_cache_options: {prewarm: true}, stream: false, stream_options: null}}
token-count:
  thinking: true
  posts: {path: /v1/responses/input_tokens, keeps: [model, instructions, tools, input, reasoning, text, tool_choice]}
zstd-request:
  streamed: true
  alone: true
  headers: {content-encoding: zstd}
gzip-reply:
  streamed: false
  headers: {accept-encoding: [gzip, deflate]}
# The provider holds this reasoning, so its id stands for it.
stored-reasoning:
  posts:
    path: /v1/responses
    body:
      model: $model
      service_tier: priority
      reasoning: &reasoning {effort: high, summary: auto}
      tool_choice: &choice {type: allowed_tools, mode: auto, tools: [{type: function, name: ping}]}
      text: &text {format: {type: text}, verbosity: high}
      metadata: {team: billing}
      tools: &tools [{type: function, name: ping, strict: false, parameters: *empty}]
      input:
        - {role: user, content: "Is host $id up?"}
        - {type: reasoning, id: rs_$id, summary: [{type: summary_text, text: I should ping it.}]}
        - {type: function_call, id: fc_$id, call_id: call_$id, name: ping, arguments: "{}"}
        - {type: function_call_output, call_id: call_$id, output: It is up.}
    # A real reply repeats the request's settings.
    ends: {reasoning: *reasoning, tool_choice: *choice, text: *text, tools: *tools, metadata: {team: billing},
           service_tier: priority, store: true, temperature: 1.0, top_p: 0.98, truncation: disabled}
large-image-in-a-stream:
  posts:
    path: /v1/responses
    body: {model: $model, stream: true, store: false, tools: [{type: image_generation}], input: Draw map $id.}
    says: [{type: image_generation_call, id: ig_$id, status: completed, result: $large_png}]
no-effort:
  posts:
    path: /v1/responses
    optional: true
    body: {model: gpt-5.4, reasoning: {effort: none}, temperature: 1.3, max_output_tokens: 16, tools: [], input: Say $id.}

# Replies and errors as real servers spell them

# OpenRouter and Bedrock give their events no names, and the first sends comments and an end mark.
unnamed-events:
  posts:
    path: /v1/responses
    body: &streamed {model: $model, stream: true, store: false, tools: *tools, input: [{role: user, content: "Is host $id up?"}]}
    says: &call
      - {type: message, id: msg_$id, role: assistant, status: completed,
                  content: [{type: output_text, text: I will ping it., annotations: []}]}
      - &ping {type: function_call, id: fc_$id, call_id: call_$id, name: ping, arguments: "{}", status: completed}
    gets:
      headers: {content-type: text/event-stream; charset=utf-8}
      frame: "data: %(data)s\n\n"
      events: [": OPENROUTER PROCESSING\n\n", ..., "data: [DONE]\n\n"]
# ChatGPT's backend leaves the items out of the last event. OpenAI may add fields and events at any time.
items-sent-once:
  posts:
    path: /v1/responses
    body: *streamed
    gets:
      events:
        - type: response.created
          response: &response {id: resp_$id, object: response, created_at: 1798761600, status: in_progress, model: $model,
                               output: [], future_feature: {level: 1}}
        - {type: future_feature}
        - {type: keepalive}
        - {type: response.output_item.added, output_index: 0, item: {<<: *ping, arguments: "", status: in_progress}}
        - {type: response.function_call_arguments.done, output_index: 0, item_id: fc_$id, arguments: "{}"}
        - {type: response.output_item.done, output_index: 0, item: *ping}
        - type: response.completed
          response:
            <<: *response
            status: completed
            usage: {input_tokens: 80, output_tokens: 9, total_tokens: 89, input_tokens_details: {cached_tokens: 64}}
# The standard for event streams allows these, and other servers of this dialect use them.
tight-stream:
  posts: {path: /v1/responses, body: *streamed, says: *call, gets: {frame: "event:%(name)s\ndata:%(data)s\n\n"}}
crlf-stream:
  posts: {path: /v1/responses, body: *streamed, says: *call, gets: {frame: "event: %(name)s\r\ndata: %(data)s\r\n\r\n"}}
future-fields:
  posts:
    path: /v1/responses
    body: &plain {model: $model, input: "Is $id an error?"}
    ends: {future_feature: {level: 1}, usage: {future_feature: 1}}
    gets: {headers: {content-type: application/json; charset=utf-8, x-ratelimit-remaining-tokens: "9000", x-codex-turn-state: $id}}
# Codex compacts its history when it gets this code.
context-exceeded-in-stream:
  posts:
    path: /v1/responses
    body: *streamed
    gets:
      events:
        - {type: response.created, response: *response}
        - type: response.failed
          response: {<<: *response, status: failed, error: {code: context_length_exceeded, message: The input is too long.}}
unknown-item:
  posts:
    path: /v1/responses
    body: *plain
    gets:
      status: 400
      body: {error: {message: The previous response was not found., type: invalid_request_error, code: previous_response_not_found}}
# As ChatGPT's backend spells one.
flat-error:
  posts: {path: /v1/responses, body: *streamed, gets: {status: 400, body: {detail: Instructions are required.}}}
error-page:
  posts:
    path: /v1/responses
    body: *streamed
    gets: {status: 503, headers: {content-type: text/html, retry-after: "0"}, body: <html><h1>Service Unavailable</h1></html>}
