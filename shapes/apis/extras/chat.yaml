# OpenAI Chat Completions. `__init__.py` explains the keys. The shapes are those of the SDK's types.

# Settings

sampling:
  models: &older [gpt-5.4]
  thinking: false
  fields: {temperature: 0, top_p: 0, seed: 9007199254740993}
log-probabilities:
  models: *older
  thinking: false
  fields: {logprobs: true, top_logprobs: 1}
  says: [{content: "Yes"}]
  ends:
    choices:
      0:
        logprobs:
          content: [{token: "Yes", bytes: [89, 101, 115], logprob: -0.25,
                     top_logprobs: [{token: "Yes", bytes: [89, 101, 115], logprob: -0.25}]}]
user-id:
  fields: {user: 5f1c9e0a7b, safety_identifier: 9d2b7c41}
stored:
  fields: {store: true, metadata: {team: billing}}
service-tier:
  fields: {service_tier: flex}
  reports: {service_tier: flex, system_fingerprint: fp_0a1b2c3d4e}
highest-effort:
  models: [gpt-5.2]
  thinking: true
  fields: {reasoning_effort: xhigh}
largest-limit:
  fields: {max_completion_tokens: 128000}
account-headers:
  headers: {openai-organization: org-0a1b2c3d, openai-project: proj_0a1b2c3d}
stream-switched-off:
  streamed: false
  fields: {stream: false}
verbosity:
  fields: {verbosity: low}
moderation:
  fields: {moderation: {model: omni-moderation-latest, policy: {input: {mode: score}, output: {mode: score}}}}
explicit-cache-mode:
  models: [gpt-6.3-astra, gpt-5.6-sol]
  fields: {prompt_cache_options: {mode: explicit}}
usage-details:
  thinking: true
  reports:
    usage:
      completion_tokens_details:
        {reasoning_tokens: 3, audio_tokens: 0, accepted_prediction_tokens: 0, rejected_prediction_tokens: 0}
      prompt_tokens_details: {audio_tokens: 0}
stream-without-usage:
  streamed: true
  fields: {stream_options: null}
stream-options:
  streamed: true
  fields: {stream_options: {include_obfuscation: false}}
output-format:
  fields:
    response_format:
      type: json_schema
      json_schema:
        name: finding
        description: What was found.
        strict: true
        schema: {type: object, properties: {cause: {type: string}}, required: [cause], additionalProperties: false}
  text: &json '{"cause": "a timeout"}'
json-mode:
  fields: {response_format: {type: json_object}}
  asks: [{type: text, text: Answer in JSON.}]
  text: *json
one-call-at-a-time:
  apart: [calls]
  fields: {parallel_tool_calls: false, tool_choice: auto}
any-tool:
  fields: {tool_choice: required}
  calls: always
named-tool:
  fields: {tool_choice: {type: function, function: {name: bash}}}
  calls: always
allowed-tools:
  apart: [calls]
  fields:
    tool_choice:
      {type: allowed_tools, allowed_tools: {mode: auto, tools: [{type: function, function: {name: bash}}]}}
no-tools:
  fields: {tools: null}
  calls: never

# Tools

strict-tool:
  fields:
    tools:
      - type: function
        function:
          name: set_alarm
          strict: true
          parameters: {type: object, properties: {at: {type: [string, "null"]}}, required: [at], additionalProperties: false}
      - {type: function, function: {name: ping}}
  says: [{tool_calls: [{id: call_$id, type: function, function: {name: set_alarm, arguments: "{\n  \"at\": null\n}"}}]}]
  answers: [{role: tool, tool_call_id: call_$id, content: ""}]
result-of-many-blocks:
  says: [{tool_calls: [{id: call_$id, type: function, function: {name: grep, arguments: '{"pattern": "retry"}'}}]}]
  answers:
    - {role: tool, tool_call_id: call_$id, content: [{type: text, text: $output}, {type: text, text: That was all.}]}
# Its parameters have the names of keywords, and one definition refers to itself.
awkward-schema:
  fields:
    tools:
      - type: function
        function:
          name: file_ticket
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
      - {type: function, function: {name: headroom_retrieve, parameters: {type: object, properties: {}}}}
      - {type: function, function: {name: litellm_web_search, parameters: {type: object, properties: {}}}}
      - {type: function, function: {name: WebSearch, parameters: {type: object, properties: {}}}}
# The client's own, as when one compressor stands behind another.
own-expand-tool:
  alone: true
  streamed: false
  fields: {tools: [{type: function, function: {name: distil_expand, parameters: {type: object, properties: {}}}}]}
  says: [{tool_calls: [{id: call_$id, type: function, function: {name: distil_expand, arguments: "{}"}}]}]
  answers: [{role: tool, tool_call_id: call_$id, content: Name a handle.}]
custom-tool:
  streamed: false
  fields:
    tools:
      - {type: custom, custom: {name: note, format: {type: text}}}
      - {type: custom, custom: {name: sql, description: Run a query.,
                                format: {type: grammar, grammar: {syntax: regex, definition: SELECT .+}}}}
  says: [{tool_calls: [{id: call_$id, type: custom, custom: {name: sql, input: SELECT 1}}]}]
  answers: [{role: tool, tool_call_id: call_$id, content: $output}]

# Content

named-speakers:
  sends:
    - {role: assistant, name: triage, content: [{type: text, text: I pass this on.}]}
    - {role: developer, name: operator, content: Be brief.}
    - {role: user, name: ana, content: It failed again.}
earlier-refusal:
  sends:
    - {role: assistant, content: null, refusal: I cannot help with that.}
    - {role: user, content: It is our own job.}
    - {role: assistant, content: [{type: refusal, refusal: I still cannot.}]}
    - {role: user, content: Only read the log.}
image-sources:
  asks:
    - {type: image_url, image_url: {url: "https://example.com/chart.png", detail: low}}
    - {type: image_url, image_url: {url: "data:image/webp;base64,$webp", detail: high}}
uploaded-file:
  asks: [{type: file, file: {file_id: file-$id}}]
large-image:
  alone: true
  asks: [{type: image_url, image_url: {url: "data:image/png;base64,$large_png"}}]

# Endings

output-limit:
  says: [{tool_calls: [{id: call_$id, type: function, function: {name: grep, arguments: '{"pattern": "ret'}}]}]
  ends: {choices: {0: {finish_reason: length}}}
content-filter:
  says: [{content: The cause is}]
  ends: {choices: {0: {finish_reason: content_filter}}}
refusal:
  says: [{content: null, refusal: I cannot help with that.}]
  ends: {choices: {0: {finish_reason: stop}}}
two-choices:
  fields: {n: 2}
  reports:
    choices: [{index: 1, message: {role: assistant, content: Or it ran out of memory.}, finish_reason: stop}]

# Requests for the models that alone take these, and the transport

# The last request again, under another setting. A cache of replies has to tell the two apart.
another-limit:
  posts: {path: /v1/chat/completions, adds: {max_completion_tokens: 9000}}
# As agents ask for a summary.
history-without-tools:
  posts: {path: /v1/chat/completions, keeps: [model, messages]}
another-seed:
  posts: {path: /v1/chat/completions, adds: {seed: 7}}
older-model:
  posts:
    path: /v1/chat/completions
    body:
      model: gpt-4o
      max_tokens: 64
      temperature: 1.3
      store: false
      stop: [END]
      frequency_penalty: 0.2
      presence_penalty: 0.1
      logit_bias: {"1734": -100}
      prediction: {type: content, content: The job is fine.}
      messages: [{role: user, content: Rewrite sentence $id.}]
older-functions:
  posts:
    path: /v1/chat/completions
    body:
      model: gpt-4o
      functions: [{name: ping, description: Ping a host., parameters: {type: object, properties: {}}}]
      function_call: auto
      messages:
        - {role: user, content: "Is host $id up?"}
        - {role: assistant, content: null, function_call: {name: ping, arguments: "{}"}}
        - {role: function, name: ping, content: It is up.}
search-model:
  posts:
    path: /v1/chat/completions
    body:
      model: gpt-4o-search-preview
      web_search_options:
        search_context_size: low
        user_location: {type: approximate, approximate: {city: Lyon, region: Rhône, country: FR, timezone: Europe/Paris}}
      messages: [{role: user, content: "What is error $id?"}]
    says:
      - content: It is a timeout.
        annotations:
          - {type: url_citation, url_citation: {url: "https://example.com/", title: Errors, start_index: 0, end_index: 16}}
audio-model:
  posts:
    path: /v1/chat/completions
    body:
      model: gpt-audio
      modalities: [text, audio]
      audio: {voice: alloy, format: wav}
      messages:
        - {role: user, content: [{type: text, text: Repeat clip $id.}, {type: input_audio, input_audio: {data: $wav, format: wav}}]}
    says: [{content: null, audio: {id: audio_$id, data: $wav, expires_at: 1798765200, transcript: Silence.}}]
# vLLM and SGLang serve this dialect with more parameters, and each passes over those of the other.
open-model:
  posts:
    path: /v1/chat/completions
    body:
      model: gpt-oss-120b
      top_k: 20
      min_p: 0.05
      repetition_penalty: 1.1
      stop_token_ids: [200002]
      chat_template_kwargs: {reasoning_effort: low}
      cache_salt: team-$id
      return_routed_experts: true
      messages: [{role: user, content: "What is error $id?"}]
    says: [{content: "<think>Is it an error?</think> It is a timeout.", reasoning: The code is that of a timeout.}]
    ends:
      # Groq's, xAI's and vLLM's own fields.
      x_groq: {id: req_$id}
      usage: {queue_time: 0.02, total_time: 0.1, num_sources_used: 0}
      choices: {0: {stop_reason: 200002}}
      future_feature: {level: 1}
    gets: {headers: {content-type: application/json; charset=utf-8, x-ratelimit-remaining-tokens: "9000"}}
thinking-sent-back:
  posts:
    path: /v1/chat/completions
    optional: true
    body:
      model: deepseek-reasoner
      max_tokens: 64
      stop: END
      thinking: {type: enabled}
      tools: &tools [{type: function, function: {name: ping, parameters: {type: object, properties: {host: {type: string}}}}}]
      messages:
        - {role: system, content: [{type: text, text: Be brief.}, {type: text, text: Use the tools.}]}
        - {role: user, content: "Is host $id up?"}
        - {role: assistant, content: "", reasoning_content: I should ping it.,
           tool_calls: [{id: "functions.ping:0", type: function, function: {name: ping, arguments: "{}"}}]}
        - {role: tool, tool_call_id: "functions.ping:0", name: ping, content: It is up.}
    says: [{content: It is up., reasoning_content: The ping came back.}]
    ends: {usage: {prompt_cache_hit_tokens: 64, prompt_cache_miss_tokens: 12}}
gemini-signature:
  posts:
    path: /v1/chat/completions
    optional: true
    body:
      model: gemini-3.8-flash
      tools: *tools
      extra_body: {google: {thinking_config: {include_thoughts: true}}}
      messages:
        - {role: user, content: "Is host $id up?"}
        - role: assistant
          tool_calls:
            - &signed {id: call_$id, type: function, function: {name: ping, arguments: "{}"},
                       extra_content: {google: {thought_signature: $seal}}}
        - {role: tool, tool_call_id: call_$id, content: It timed out.}
    says: [{content: null, tool_calls: [{<<: *signed, id: call_2$id}]}]
claude-on-openrouter:
  posts:
    path: /v1/chat/completions
    optional: true
    body:
      model: anthropic/claude-sonnet-4.6
      max_tokens: 4000
      reasoning: {max_tokens: 2000}
      provider: {order: [anthropic], allow_fallbacks: false}
      tools: *tools
      messages:
        - {role: system, content: [{type: text, text: Be brief., cache_control: {type: ephemeral, ttl: 1h}}]}
        - {role: user, content: [{type: text, text: "Is host $id up?", cache_control: {type: ephemeral}}]}
        - role: assistant
          content: null
          reasoning_details: [&detail {type: reasoning.text, text: I should ping it., signature: $seal, format: anthropic-claude-v1, index: 0}]
          tool_calls: [{id: toolu_01$id, type: function, function: {name: ping, arguments: "{}"}}]
        - {role: tool, tool_call_id: toolu_01$id, content: [{type: text, text: It is up., cache_control: {type: ephemeral}}]}
    says: [{content: It is up., reasoning_details: [{<<: *detail, text: It answered., signature: 2$seal}]}]
gzip-reply:
  streamed: false
  headers: {accept-encoding: [gzip, deflate]}

# Replies and errors as real servers spell them

# Azure opens with a chunk that has no choices.
azure-stream:
  posts:
    path: /v1/chat/completions
    body: &streamed
      model: gpt-4o
      stream: true
      stream_options: {include_usage: true}
      tools: *tools
      messages: [{role: user, content: "Is host $id up?"}]
    gets:
      headers: {content-type: text/event-stream; charset=utf-8}
      events:
        - {id: "", object: "", created: 0, model: "", choices: [],
           prompt_filter_results: [{prompt_index: 0, content_filter_results: {hate: {filtered: false, severity: safe}}}]}
        - ...
# OpenRouter sends comments, and its usage beside a choice that says nothing.
openrouter-stream:
  posts:
    path: /v1/chat/completions
    body: *streamed
    gets:
      events:
        - &comment ": OPENROUTER PROCESSING\n\n"
        - {<<: &chunk {id: chatcmpl-$id, object: chat.completion.chunk, created: 1798761600, model: gpt-4o, usage: null},
           provider: OpenAI, choices: [{index: 0, delta: {role: assistant, content: "", reasoning: It may be up.}}]}
        - *comment
        - {<<: *chunk, choices: [{index: 0, delta: {content: It is up., images: [{type: image_url, image_url: {url: "data:image/webp;base64,$webp"}}]}}],
           citations: ["https://example.com/"], future_feature: {level: 1}}
        - {<<: *chunk, choices: [{index: 0, delta: {content: ""}, finish_reason: stop, native_finish_reason: stop}]}
        - {<<: *chunk, choices: [{index: 0, delta: {}, finish_reason: null}],
           usage: &usage {prompt_tokens: 80, completion_tokens: 9, total_tokens: 89, cost: 0.0003,
                          prompt_tokens_details: {cached_tokens: 64}}}
        - &done "data: [DONE]\n\n"
# Mistral, Groq and others send whole calls, with the finish reason and the usage in the same chunk.
one-chunk-stream:
  posts:
    path: /v1/chat/completions
    body: *streamed
    gets:
      events:
        - <<: *chunk
          usage: *usage
          choices:
            - index: 0
              finish_reason: tool_calls
              delta:
                role: assistant
                content: I will ping both.
                tool_calls:
                  - {index: 0, id: call_$id, type: function, function: {name: ping, arguments: '{"host": "a"}'}}
                  - {index: 1, id: call_2$id, type: function, function: {name: ping, arguments: '{"host": "b"}'}}
        - *done
# The deltas of two calls take turns, and the last of them comes with the finish reason.
interleaved-calls:
  posts:
    path: /v1/chat/completions
    body: *streamed
    gets:
      events:
        - {<<: *chunk, choices: [{index: 0, delta: {role: assistant, tool_calls: [
            {index: 0, id: call_$id, type: function, function: {name: ping, arguments: '{"host"'}}]}}]}
        - {<<: *chunk, choices: [{index: 0, delta: {tool_calls: [
            {index: 1, id: call_2$id, type: function, function: {name: ping, arguments: ""}}]}}]}
        - {<<: *chunk, choices: [{index: 0, delta: {tool_calls: [{index: 0, function: {arguments: ': "a"}'}}]}}]}
        - {<<: *chunk, choices: [{index: 0, delta: {tool_calls: [{index: 1, function: {arguments: "{}"}}]}, finish_reason: tool_calls}]}
        - {<<: *chunk, choices: [], usage: *usage}
        - *done
# The standard for event streams allows these, and other servers of this dialect use them.
tight-stream:
  posts: {path: /v1/chat/completions, body: *streamed, gets: {frame: "data:%(data)s\n\n"}}
crlf-stream:
  posts: {path: /v1/chat/completions, body: *streamed, gets: {frame: "data: %(data)s\r\n\r\n"}}
context-exceeded:
  posts:
    path: /v1/chat/completions
    body: &plain {model: $model, messages: [{role: user, content: "What is error $id?"}]}
    gets:
      status: 400
      body: {error: {message: The input is too long., type: invalid_request_error, param: messages, code: context_length_exceeded}}
# As vLLM and Mistral spell one.
flat-error:
  posts:
    path: /v1/chat/completions
    body: *streamed
    gets: {status: 400, body: {object: error, message: The template needs a user message., type: BadRequestError, code: 400}}
error-at-once:
  posts:
    path: /v1/chat/completions
    body: *streamed
    gets: {events: [{error: {message: The input is too long., type: invalid_request_error, code: context_length_exceeded}}]}
error-page:
  posts:
    path: /v1/chat/completions
    body: *plain
    gets: {status: 503, headers: {content-type: text/html, retry-after: "0"}, body: <html><h1>Service Unavailable</h1></html>}
