# Anthropic Messages. `__init__.py` explains the keys. The shapes are those of the SDK's types.

# Settings

sampling:
  models: &older [claude-sonnet-4-6]
  thinking: false
  headers: {anthropic-version: "2023-06-01"}
  fields: {temperature: 0, top_k: 40}
top-p:
  models: *older
  thinking: false
  headers: {anthropic-version: "2023-06-01"}
  fields: {top_p: 0, temperature: null}
user-id:
  fields: {metadata: {user_id: 5f1c9e0a7b}}
service-tier:
  fields: {service_tier: standard_only}
  reports: {usage: {service_tier: standard}}
inference-region:
  models: &recent [claude-fable-5-2, claude-opus-5, claude-sonnet-4-6]
  fields: {inference_geo: us}
  reports: {usage: {inference_geo: us}}
standard-speed:
  models: [claude-opus-5]
  headers: {anthropic-beta: [fast-mode-2026-02-01]}
  fields: {speed: standard}
  reports: {usage: {speed: standard}}
server-timeout:
  fields: {server_timeout_minutes: 30}
diagnostics:
  fields: {diagnostics: {previous_message_id: msg_01Earlier00000000000000}}
  reports: {diagnostics: {cache_miss_reason: {type: previous_message_not_found}}}
highest-effort:
  models: [claude-opus-5]
  thinking: true
  fields: {output_config: {effort: max}, max_tokens: 128000}
long-context:
  models: *older
  headers: {anthropic-beta: [context-1m-2025-08-07, oauth-2025-04-20]}
task-budget:
  models: &newer [claude-fable-5-2, claude-opus-5]
  headers: {anthropic-beta: [task-budgets-2026-03-13]}
  fields: {output_config: {task_budget: {type: tokens, total: 200000, remaining: 150000}}}
thinking-display:
  thinking: true
  fields: {thinking: {display: summarized}}
  reports: {usage: {output_tokens_details: {thinking_tokens: 9}}}
thinking-binding:
  models: [claude-fable-5-2]
  headers: {anthropic-beta: [thinking-binding-controls-2026-08-01]}
  fields: {thinking: {block_binding: {prefix_mismatch_behavior: error}}}
context-editing:
  headers: {anthropic-beta: [context-management-2025-06-27]}
  fields:
    context_management:
      edits:
        - {type: clear_tool_uses_20250919, trigger: {type: input_tokens, value: 150000}, exclude_tools: [grep],
           keep: {type: tool_uses, value: 3}, clear_at_least: {type: input_tokens, value: 5000},
           clear_tool_inputs: false}
  reports:
    context_management:
      applied_edits: [{type: clear_tool_uses_20250919, cleared_tool_uses: 1, cleared_input_tokens: 12}]
thinking-off:
  models: *older
  thinking: false
  fields: {thinking: {type: disabled}}
output-format:
  apart: [citations]
  fields:
    output_config:
      format:
        type: json_schema
        schema: {type: object, properties: {cause: {type: string}}, required: [cause], additionalProperties: false}
  text: '{"cause": "a timeout"}'
one-call-at-a-time:
  apart: [calls]
  fields: {tool_choice: {type: auto, disable_parallel_tool_use: true}}
any-tool:
  models: *older
  thinking: false
  fields: {tool_choice: {type: any, disable_parallel_tool_use: false}}
  calls: always
named-tool:
  models: *older
  thinking: false
  fields: {tool_choice: {type: tool, name: bash, disable_parallel_tool_use: true}}
  calls: always
no-tools:
  fields: {tools: null}
  calls: never
empty-system-text:
  fields: {system: ""}
no-system-text:
  fields: {system: null}

# Tools that the client runs

tool-options:
  headers: {anthropic-beta: [advanced-tool-use-2025-11-20]}
  fields:
    tools:
      - {type: custom, name: set_alarm, description: Set an alarm., strict: true, eager_input_streaming: true,
         allowed_callers: [direct], input_examples: [{at: "07:00", title: Wake up}],
         input_schema: {type: object, properties: {at: {type: string, pattern: "^[0-9:]+"}, title: {type: string}},
                        required: [at], additionalProperties: false}}
  says: [{type: tool_use, id: toolu_01$id, name: set_alarm, input: {at: "06:30"}, caller: {type: direct}}]
  answers: [{role: user, content: [{type: tool_result, tool_use_id: toolu_01$id}]}]
result-of-many-blocks:
  says: [{type: tool_use, id: toolu_01$id, name: grep, input: {pattern: retry, path: docs}}]
  answers:
    - role: user
      content:
        - type: tool_result
          tool_use_id: toolu_01$id
          is_error: false
          content:
            - {type: text, text: $output}
            - {type: document, source: {type: text, media_type: text/plain, data: Retry three times.}}
            - {type: text, text: That was the last match.}
search-result-in-result:
  says: [{type: tool_use, id: toolu_01$id, name: grep, input: {pattern: backoff, path: docs}}]
  answers:
    - role: user
      content:
        - type: tool_result
          tool_use_id: toolu_01$id
          content:
            - {type: search_result, source: docs/backoff.md, title: Backoff, citations: {enabled: true},
               content: [{type: text, text: $output}]}
# Its parameters have the names of keywords, and one definition refers to itself.
awkward-schema:
  fields:
    tools:
      - name: file_ticket
        input_schema:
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
      - {name: headroom_retrieve, input_schema: {type: object}}
      - {name: litellm_web_search, input_schema: {type: object}}
      - {name: WebSearch, input_schema: {type: object}}
# The client's own, as when one compressor stands behind another.
own-expand-tool:
  alone: true
  fields: {tools: [{name: distil_expand, input_schema: {type: object}}]}
# A target that adds markers has no room left.
four-marked-tools:
  alone: true
  unmarked: true
  fields:
    tools:
      - {name: list_jobs, input_schema: {type: object}, cache_control: {type: ephemeral}}
      - {name: list_hosts, input_schema: {type: object}, cache_control: {type: ephemeral}}
      - {name: list_queues, input_schema: {type: object}, cache_control: {type: ephemeral}}
      - {name: list_alerts, input_schema: {type: object}, cache_control: {type: ephemeral}}
bash-tool:
  fields: {tools: [{type: bash_20250124, name: bash}]}
text-editor-tool:
  fields: {tools: [{type: text_editor_20250728, name: str_replace_based_edit_tool, max_characters: 10000}]}
  says: [{type: tool_use, id: toolu_01$id, name: str_replace_based_edit_tool, input: {command: view, path: job.log}}]
  answers: [{role: user, content: [{type: tool_result, tool_use_id: toolu_01$id, content: $output}]}]
computer-tool:
  models: *older
  headers: {anthropic-beta: [computer-use-2025-11-24]}
  fields:
    tools:
      - {type: computer_20251124, name: computer, display_width_px: 1024, display_height_px: 768,
         display_number: 1, enable_zoom: true}
  says: [{type: tool_use, id: toolu_01$id, name: computer, input: {action: screenshot}}]
  answers:
    - role: user
      content:
        - {type: tool_result, tool_use_id: toolu_01$id,
           content: [{type: image, source: {type: base64, media_type: image/png, data: $png}}]}
computer-toolset:
  models: *newer
  fields: {tools: [{type: computer_toolset_20260801, configs: {zoom: {enabled: false}}}]}
browser-toolset:
  models: *newer
  fields: {tools: [{type: browser_toolset_20260801, configs: {javascript_exec: {enabled: false}}}]}
  says: [{type: tool_use, id: toolu_01$id, name: new_tab, toolset_name: browser, input: {}}]
  answers:
    - role: user
      content:
        - type: tool_result
          tool_use_id: toolu_01$id
          toolset_name: browser
          content:
            - {type: browser_state, tabs: [{tab_id: t1, title: New tab, url: "about:blank", active: true}],
               state_changes: [{type: tab_opened, tab_id: t1}]}
memory-tool:
  headers: {anthropic-beta: [context-management-2025-06-27]}
  fields: {tools: [{type: memory_20250818, name: memory}]}
wait-tool:
  models: [claude-fable-5-2]
  fields: {tools: [{type: wait_20261101, name: wait, max_wait_seconds: 60}]}
  says: [{type: tool_use, id: toolu_01$id, name: read_file, input: {path: slow.log}}]
  answers: [{role: user, content: [{type: tool_result, tool_use_id: toolu_01$id, status: failed, content: No.}]}]

# Tools that the provider runs

web-search:
  models: *recent
  fields:
    tools:
      - {type: web_search_20260318, name: web_search, max_uses: 3, allowed_domains: [example.com],
         response_inclusion: full,
         user_location: {type: approximate, city: Lyon, region: Rhône, country: FR, timezone: Europe/Paris}}
  says:
    - {type: server_tool_use, id: srvtoolu_01$id, name: web_search, input: {query: cron exit 137}}
    - {type: web_search_tool_result, tool_use_id: srvtoolu_01$id,
       content: {type: web_search_tool_result_error, error_code: unavailable}}
    - {type: server_tool_use, id: srvtoolu_02$id, name: web_search, input: {query: exit code 137}}
    - type: web_search_tool_result
      tool_use_id: srvtoolu_02$id
      content:
        - {type: web_search_result, title: Exit codes, url: "https://example.com/exit", encrypted_content: $seal,
           page_age: "April 30, 2026"}
  reports: {usage: {server_tool_use: {web_search_requests: 1, web_fetch_requests: 1}}}
web-fetch:
  models: *recent
  fields:
    tools:
      - {type: web_fetch_20260318, name: web_fetch, max_uses: 2, blocked_domains: [example.org], use_cache: false,
         max_content_tokens: 20000, citations: {enabled: true}, url_sources: {user_input: {type: all}}}
  says:
    - {type: server_tool_use, id: srvtoolu_01$id, name: web_fetch, input: {url: "https://example.com/log"}}
    - type: web_fetch_tool_result
      tool_use_id: srvtoolu_01$id
      content:
        type: web_fetch_result
        url: "https://example.com/log"
        retrieved_at: "2027-01-01T00:00:00Z"
        content: {type: document, title: Log, source: {type: text, media_type: text/plain, data: $output}}
code-execution:
  apart: [container]
  fields:
    tools: [{type: code_execution_20260120, name: code_execution}]
    container: {id: container_011Dummy, skills: [{type: anthropic, skill_id: xlsx, version: latest}]}
  asks: [{type: container_upload, file_id: file_011$id}]
  says:
    - {type: server_tool_use, id: srvtoolu_01$id, name: bash_code_execution, input: {command: cat job.log}}
    - type: bash_code_execution_tool_result
      tool_use_id: srvtoolu_01$id
      content: {type: bash_code_execution_result, stdout: $output, stderr: warning, return_code: 1,
                content: [{type: bash_code_execution_output, file_id: file_012$id}]}
    - {type: server_tool_use, id: srvtoolu_02$id, name: code_execution, input: {code: print(1)}}
    - type: code_execution_tool_result
      tool_use_id: srvtoolu_02$id
      content: {type: code_execution_result, stdout: "1\n", stderr: "", return_code: 0,
                content: [{type: code_execution_output, file_id: file_013$id}]}
    - {type: server_tool_use, id: srvtoolu_03$id, name: code_execution, input: {code: print(2)}}
    - type: code_execution_tool_result
      tool_use_id: srvtoolu_03$id
      content: {type: encrypted_code_execution_result, encrypted_stdout: $seal, stderr: "", return_code: 0, content: []}
    - {type: server_tool_use, id: srvtoolu_04$id, name: text_editor_code_execution, input: {command: create, path: a}}
    - {type: text_editor_code_execution_tool_result, tool_use_id: srvtoolu_04$id,
       content: {type: text_editor_code_execution_create_result, is_file_update: false}}
    - {type: server_tool_use, id: srvtoolu_05$id, name: text_editor_code_execution, input: {command: view, path: a}}
    - type: text_editor_code_execution_tool_result
      tool_use_id: srvtoolu_05$id
      content: {type: text_editor_code_execution_view_result, file_type: text, content: "x = 1\n", num_lines: 1,
                start_line: 1, total_lines: 1}
    - {type: server_tool_use, id: srvtoolu_06$id, name: text_editor_code_execution,
       input: {command: str_replace, path: a, old_str: "1", new_str: "2"}}
    - type: text_editor_code_execution_tool_result
      tool_use_id: srvtoolu_06$id
      content: {type: text_editor_code_execution_str_replace_result, lines: ["-x = 1", "+x = 2"], old_start: 1,
                old_lines: 1, new_start: 1, new_lines: 1}
    - {type: server_tool_use, id: srvtoolu_07$id, name: text_editor_code_execution, input: {command: view, path: b}}
    - type: text_editor_code_execution_tool_result
      tool_use_id: srvtoolu_07$id
      content: {type: text_editor_code_execution_tool_result_error, error_code: file_not_found, error_message: No b.}
  reports: {container: {id: container_011Dummy, expires_at: "2027-02-01T00:00:00Z"}}
new-container:
  apart: [container]
  fields: {tools: [{type: code_execution_20260120, name: code_execution}]}
  reports: {container: {id: container_012Dummy, expires_at: "2027-02-01T00:00:00Z"}}
call-from-code:
  fields:
    tools:
      - {type: code_execution_20260120, name: code_execution}
      - {name: count_rows, description: Count rows., allowed_callers: [code_execution_20260120],
         input_schema: {type: object, properties: {}}}
  says:
    - {type: server_tool_use, id: srvtoolu_01$id, name: code_execution, input: {code: print(await count_rows())}}
    - {type: tool_use, id: toolu_01$id, name: count_rows, input: {},
       caller: {type: code_execution_20260120, tool_id: srvtoolu_01$id}}
  answers: [{role: user, content: [{type: tool_result, tool_use_id: toolu_01$id, content: $output}]}]
tool-search:
  fields:
    tools:
      - {type: tool_search_tool_regex_20251119, name: tool_search_tool_regex}
      - {type: tool_search_tool_bm25_20251119, name: tool_search_tool_bm25}
      - {name: page_oncall, description: Page someone., defer_loading: true, input_schema: {type: object}}
  says:
    - {type: server_tool_use, id: srvtoolu_01$id, name: tool_search_tool_regex, input: {pattern: page}}
    - type: tool_search_tool_result
      tool_use_id: srvtoolu_01$id
      content: {type: tool_search_tool_search_result, tool_references: [{type: tool_reference, tool_name: page_oncall}]}
advisor:
  models: *older
  headers: {anthropic-beta: [advisor-tool-2026-03-01]}
  fields:
    tools:
      - {type: advisor_20260301, name: advisor, model: claude-opus-5, max_uses: 2, max_tokens: 2048,
         caching: {type: ephemeral, ttl: 5m}}
  says:
    - {type: server_tool_use, id: srvtoolu_01$id, name: advisor, input: {}}
    - {type: advisor_tool_result, tool_use_id: srvtoolu_01$id,
       content: {type: advisor_result, text: Read the log first., stop_reason: end_turn}}
    - {type: server_tool_use, id: srvtoolu_02$id, name: advisor, input: {}}
    - {type: advisor_tool_result, tool_use_id: srvtoolu_02$id,
       content: {type: advisor_redacted_result, encrypted_content: $seal, stop_reason: end_turn}}
  reports:
    usage:
      iterations:
        - {type: advisor_message, model: claude-opus-5, input_tokens: 900, output_tokens: 40,
           cache_read_input_tokens: 0, cache_creation_input_tokens: 0}
mcp-connector:
  headers: {anthropic-beta: [mcp-client-2025-11-20]}
  fields:
    mcp_servers: [{type: url, name: wiki, url: "https://example.com/mcp", authorization_token: dummy}]
    tools: [{type: mcp_toolset, mcp_server_name: wiki, default_config: {enabled: true}, configs: {purge: {enabled: false}}}]
  says:
    - {type: mcp_tool_use, id: mcptoolu_01$id, name: find_page, server_name: wiki, input: {title: Nightly job}}
    - {type: mcp_tool_result, tool_use_id: mcptoolu_01$id, is_error: false, content: [{type: text, text: $output}]}
older-mcp-connector:
  models: *older
  headers: {anthropic-beta: [mcp-client-2025-04-04]}
  fields:
    mcp_servers:
      - {type: url, name: wiki, url: "https://example.com/mcp",
         tool_configuration: {enabled: true, allowed_tools: [find_page]}}

# Content

image-sources:
  asks:
    - {type: image, source: {type: base64, media_type: image/webp, data: $webp}}
    - {type: image, source: {type: url, url: "https://example.com/chart.png"}}
    - {type: image, source: {type: file, file_id: file_011$id}, transformations: {oversized_image: downsize}}
large-image:
  alone: true
  asks: [{type: image, source: {type: base64, media_type: image/png, data: $large_png}}]
citations:
  apart: [citations]
  asks:
    - {type: document, title: Runbook, context: Written last May., citations: {enabled: true},
       source: {type: text, media_type: text/plain, data: The job runs at midnight.}}
    - {type: document, citations: {enabled: true}, source: {type: url, url: "https://example.com/report.pdf"}}
    - {type: document, citations: {enabled: true}, source: {type: content, content: [{type: text, text: It retries.}]}}
    - {type: search_result, source: wiki/job, title: The job, citations: {enabled: true},
       content: [{type: text, text: It needs 2 GB.}]}
  says:
    - {type: text, text: "According to the runbook, "}
    - type: text
      text: it runs at midnight
      citations:
        - {type: char_location, cited_text: The job runs at midnight., document_index: 0, document_title: Runbook,
           start_char_index: 0, end_char_index: 25}
        - {type: page_location, cited_text: Midnight., document_index: 1, document_title: Report,
           start_page_number: 1, end_page_number: 2}
    - {type: text, text: " "}
    - type: text
      text: and retries.
      citations:
        - {type: content_block_location, cited_text: It retries., document_index: 2, document_title: Notes,
           start_block_index: 0, end_block_index: 1}
        - {type: search_result_location, cited_text: It needs 2 GB., source: wiki/job, title: The job,
           search_result_index: 0, start_block_index: 0, end_block_index: 1}
tool-changes:
  models: *newer
  headers: {anthropic-beta: [mid-conversation-tool-changes-2026-07-01]}
  fields: {tools: [{name: roll_back, description: Roll back., defer_loading: true, input_schema: {type: object}}]}
  sends:
    - role: system
      content:
        - {type: tool_addition, tool: {type: tool_reference, name: roll_back}}
        - {type: tool_removal, tool: {type: tool_reference, name: write_file}}
passing-system-message:
  models: *newer
  headers: {anthropic-beta: [mid-conversation-system-clear-at-2026-08-21]}
  sends: [{role: system, content: Be brief this once., clear_at: next_user_message}]
effort-message:
  models: *newer
  thinking: true
  headers: {anthropic-beta: [mid-conversation-output-config-2026-07-01]}
  sends: [{role: system, content: [], output_config: {effort: high}}]

# Endings

stop-sequence:
  fields: {stop_sequences: ["</answer>", "\n\nHuman:"]}
  says: [{type: text, text: The cause is a timeout.}]
  ends: {stop_reason: stop_sequence, stop_sequence: </answer>}
output-limit:
  says: [{type: text, text: The cause is}]
  ends: {stop_reason: max_tokens}
full-context:
  says: [{type: text, text: The cause was}]
  ends: {stop_reason: model_context_window_exceeded}
refusal:
  ends: {stop_reason: refusal, stop_details: {type: refusal, category: cyber, explanation: Declined.}}
empty-reply:
  ends: {stop_reason: end_turn}
paused-turn:
  fields: {tools: [{type: code_execution_20260120, name: code_execution}]}
  says: [{type: server_tool_use, id: srvtoolu_01$id, name: bash_code_execution, input: {command: sleep 60}}]
  ends: {stop_reason: pause_turn}
  answers: []

# Other endpoints, and the transport

warm-up:
  alone: true
  thinking: false
  posts: {path: /v1/messages, adds: {max_tokens: 0, stream: false}}
# Only a final assistant message may be empty, and it cannot be made a text block to carry a marker.
empty-prefill:
  alone: true
  unmarked: true
  models: [claude-sonnet-4-5]
  thinking: false
  posts: {path: /v1/messages, adds: {messages: [{role: assistant, content: ""}]}}
# The last request again, under another setting. A cache of replies has to tell the two apart.
another-limit:
  posts: {path: /v1/messages, adds: {max_tokens: 9000}}
token-count:
  thinking: true
  posts: {path: /v1/messages/count_tokens, keeps: [model, system, tools, messages, thinking, tool_choice,
          mcp_servers, output_config, context_management]}
token-count-without-thinking:
  thinking: false
  posts: {path: /v1/messages/count_tokens, keeps: [model, system, tools, messages, tool_choice, mcp_servers]}
batch:
  alone: true  # As batches are usually sent: without the setting that makes a changed prefix an error.
  thinking: true
  posts:
    path: /v1/messages/batches
    adds: {stream: null}
    body: {requests: [{custom_id: request-$id, params: $request}]}
refused-batch:
  posts:
    path: /v1/messages/batches
    body: {requests: [{custom_id: request-$id, params: {model: $model, max_tokens: 64, messages: [{role: user, content: Hello $id.}]}}]}
    gets: {status: 400, body: {type: error, error: {type: invalid_request_error, message: Your credit balance is too low.}}}
gzip-request:
  alone: true
  headers: {content-encoding: gzip}
gzip-reply:
  streamed: false
  headers: {accept-encoding: [gzip, deflate]}

# Small requests, as scripts and a client's helpers send them

bare-request:
  posts:
    path: /v1/messages
    headers: {authorization: null, x-api-key: $key}
    body: {model: $model, max_tokens: 1, tools: [], messages: [{role: user, content: quota $id}]}
prefill:
  posts:
    path: /v1/messages
    optional: true
    headers: {anthropic-version: "2023-06-01"}
    body:
      model: claude-haiku-4-5
      max_tokens: 64
      temperature: 0.7
      system: [{type: text, text: You name topics.}, {type: text, text: Answer in JSON.}]
      messages:
        - {role: user, content: [{type: text, text: "What is error $id?"}, {type: text, text: It came at night.}]}
        - {role: assistant, content: '{"topic":'}
older-output-format:
  posts:
    path: /v1/messages
    optional: true
    headers: {anthropic-version: "2023-06-01", anthropic-beta: "structured-outputs-2025-11-13, files-api-2025-04-14"}
    body:
      model: claude-sonnet-4-5-20250929
      max_tokens: 64
      output_format: {type: json_schema, schema: {type: object, properties: {up: {type: boolean}}, additionalProperties: false}}
      tools: [{name: ping, description: "", input_schema: {type: object}}]
      messages:
        - {role: user, content: "Is host $id up?"}
        - {role: assistant, content: [{type: tool_use, id: toolu_01$id, name: ping, input: {}}]}
        - {role: user, content: [{type: tool_result, tool_use_id: toolu_01$id, content: []}, {type: text, text: "Well?"}]}
    says: [{type: text, text: '{"up": false}'}]
fast-speed:
  posts:
    path: /v1/messages
    optional: true
    headers: {anthropic-beta: fast-mode-2026-02-01}
    body: {model: claude-opus-5, max_tokens: 64, speed: fast, messages: [{role: user, content: Hurry with $id.}]}
# Gateways treat a request differently by who sends it.
subagent:
  posts:
    path: /v1/messages?beta=true
    headers: {x-claude-code-agent-id: a$id, x-claude-code-session-id: $id, x-app: cli, user-agent: "claude-cli/2.1.358 (external, cli)",
              anthropic-beta: "claude-code-20250219,extended-cache-ttl-2025-04-11"}
    body:
      model: $model
      max_tokens: 64
      system:
        - {type: text, text: "x-anthropic-billing-header: cc_version=2.1.358.0a1; cc_entrypoint=cli; cc_is_subagent=true;"}
        - {type: text, text: You search the code., cache_control: {type: ephemeral, ttl: 1h}}
      messages: [{role: user, content: [{type: text, text: Find $id., cache_control: {type: ephemeral, ttl: 1h}}]}]
# One conversation asks for the long lifetime, and then for the short one.
shorter-lifetime:
  posts:
    path: /v1/messages
    headers: &scoped {anthropic-beta: prompt-caching-scope-2026-01-05}
    body:
      model: $model
      max_tokens: 64
      system: [{type: text, text: Be brief., cache_control: {type: ephemeral, ttl: 1h, scope: global}}]
      messages: [{role: user, content: [{type: text, text: Recap $id., cache_control: {type: ephemeral, ttl: 1h}}]}]
    then:
      path: /v1/messages
      headers: *scoped
      body:
        model: $model
        max_tokens: 32
        system: [{type: text, text: Be brief., cache_control: {type: ephemeral, ttl: 5m}}]
        messages: [{role: user, content: [{type: text, text: Recap $id., cache_control: {type: ephemeral}}]}]

# Replies and errors as real servers spell them

# Anthropic pads its events, and says that it may add fields and events at any time.
padded-stream:
  posts:
    path: /v1/messages
    body: &streamed
      model: $model
      max_tokens: 2000
      stream: true
      tools: [{name: ping, input_schema: {type: object, properties: {host: {type: string}}}}]
      messages: [{role: user, content: "Is host $id up?"}]
    gets:
      headers: {content-type: text/event-stream; charset=utf-8}
      frame: "event: %(name)s\ndata: %(data)s   \n\n"
      events:
        - type: message_start
          message: {id: msg_01$id, type: message, role: assistant, model: $model, content: [], stop_reason: null,
                    future_feature: {level: 1}, usage: {input_tokens: 40, output_tokens: 2, future_feature: 1}}
        - {type: future_feature}
        - {type: content_block_start, index: 0, content_block: {type: text, text: ""}}
        - "event: ping\ndata: {\"type\": \"ping\"}\n\n"
        - {type: content_block_delta, index: 0, delta: {type: text_delta, text: "\n\n"}}
        - {type: content_block_stop, index: 0}
        - {type: content_block_start, index: 1, content_block: {type: tool_use, id: toolu_01$id, name: ping, input: {host: a}}}
        - {type: content_block_stop, index: 1}
        - {type: message_delta, delta: {stop_reason: tool_use}, usage: {output_tokens: 12}}
        - {type: message_stop}
# The standard for event streams allows these, and other servers of this dialect use them.
tight-stream:
  posts:
    path: /v1/messages
    body: *streamed
    says: &call [{type: text, text: I will ping it.}, {type: tool_use, id: toolu_01$id, name: ping, input: {host: a}}]
    gets: {frame: "event:%(name)s\ndata:%(data)s\n\n"}
crlf-stream:
  posts:
    path: /v1/messages
    body: *streamed
    says: *call
    gets: {frame: "event: %(name)s\r\ndata: %(data)s\r\n\r\n", events: [": ping\r\n\r\n", ...]}
future-fields:
  posts:
    path: /v1/messages
    body: &plain {model: $model, max_tokens: 64, messages: [{role: user, content: "What is error $id?"}]}
    ends: {future_feature: {level: 1}, usage: {future_feature: 1}}
    gets: {headers: {content-type: application/json; charset=utf-8, request-id: req_$id, anthropic-ratelimit-unified-status: allowed}}
overloaded-at-once:
  posts:
    path: /v1/messages
    body: *streamed
    gets: {events: [{type: error, error: {type: overloaded_error, message: Overloaded}}]}
prompt-too-long:
  posts:
    path: /v1/messages
    body: *plain
    gets:
      status: 400
      body: {type: error, error: {type: invalid_request_error, message: "prompt is too long: 1022145 tokens > 1000000 maximum"}}
request-too-large:
  posts:
    path: /v1/messages
    body: *streamed
    gets: {status: 413, body: {type: error, error: {type: request_too_large, message: The request is too large.}}}
error-page:
  posts:
    path: /v1/messages
    body: *streamed
    gets: {status: 503, headers: {content-type: text/html, retry-after: "0"}, body: <html><h1>Service Unavailable</h1></html>}
