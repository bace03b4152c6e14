# Gemini generateContent. `__init__.py` explains the keys. The shapes are those of the SDK's types.

# Settings

sampling:
  fields: {generationConfig: {temperature: 0, topP: 0, topK: 40, seed: 0, stopSequences: [END], candidateCount: 1}}
media-settings:
  fields: {generationConfig: {mediaResolution: MEDIA_RESOLUTION_LOW, responseModalities: [TEXT]}}
no-thinking:
  models: &older [gemini-2.5-flash]
  thinking: false
  fields: {generationConfig: {thinkingConfig: {thinkingBudget: 0}}}
own-choice-of-thinking:
  models: *older
  thinking: true
  fields: {generationConfig: {thinkingConfig: {thinking_budget: -1}, maxOutputTokens: 65536}}
account-headers:
  headers: {x-goog-user-project: project-0a1b2c3d}
safety-settings:
  fields: {safetySettings: [{category: HARM_CATEGORY_DANGEROUS_CONTENT, threshold: BLOCK_ONLY_HIGH}]}
  reports:
    candidates: {0: {safetyRatings: [{category: HARM_CATEGORY_DANGEROUS_CONTENT, probability: NEGLIGIBLE}], avgLogprobs: -0.25}}
usage-details:
  reports:
    usageMetadata:
      serviceTier: standard
      promptTokensDetails: &details [{modality: TEXT, tokenCount: 5}]
      cacheTokensDetails: *details
      candidatesTokensDetails: *details
output-format:
  models: &newer [gemini-3.8-flash]
  fields:
    generationConfig:
      responseMimeType: application/json
      responseJsonSchema: {type: object, properties: {cause: {type: string}}, required: [cause], additionalProperties: false}
  text: &json '{"cause": "a timeout"}'
older-output-format:
  models: *newer
  fields:
    generationConfig:
      responseMimeType: application/json
      responseJsonSchema: null
      responseSchema: {type: OBJECT, properties: {cause: {type: STRING, nullable: true}}, propertyOrdering: [cause]}
  text: *json
named-tool:
  fields: {toolConfig: {functionCallingConfig: {mode: ANY, allowedFunctionNames: [bash]}}}
  calls: always
validated-calls:
  models: *newer
  fields: {toolConfig: {functionCallingConfig: {mode: VALIDATED}}}
no-tools:
  fields: {tools: null}
  calls: never
no-system-text:
  fields: {systemInstruction: null}

# Tools that the client runs

openapi-schema:
  fields:
    tools:
      - functionDeclarations:
          - name: set_alarm
            description: Set an alarm.
            parameters:
              type: OBJECT
              properties:
                at: {type: STRING, nullable: true, format: date-time}
                days: {type: ARRAY, minItems: "1", items: {type: STRING, enum: [weekdays, weekends]}}
                volume: {anyOf: [{type: INTEGER, minimum: 0}, {type: STRING}], default: 5}
              required: [at]
            response: {type: OBJECT, properties: {set: {type: BOOLEAN}}}
          - {name: ping, description: Ping the host., responseJsonSchema: {type: object}}
  says:
    - {functionCall: {name: set_alarm, args: {at: null}}, thoughtSignature: $seal}
    - {functionCall: {name: ping, args: {}}}
    - {functionCall: {name: ping, args: {}}}
  answers:
    - role: user
      parts:
        - {functionResponse: {name: set_alarm, response: {set: true, index: 0, log: $output, next: null}}}
        - {functionResponse: {name: ping, response: {}}}
        - {functionResponse: {name: ping, response: {result: [1, 2]}}}
# Its parameters have the names of keywords, and one definition refers to itself.
awkward-schema:
  fields:
    tools:
      - functionDeclarations:
          - name: file_ticket
            description: File a ticket.
            parametersJsonSchema:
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
computer-use:
  models: *newer
  apart: [built-in]
  fields: {tools: [{computerUse: {environment: ENVIRONMENT_BROWSER, excludedPredefinedFunctions: [drag_and_drop]}}]}

# Tools that the provider runs. Only Gemini 3 takes them beside functions.

search-grounding:
  apart: [built-in]
  models: *newer
  fields:
    toolConfig: &beside {includeServerSideToolInvocations: true}
    tools: [{googleSearch: {timeRangeFilter: {startTime: "2026-01-01T00:00:00Z", endTime: "2027-01-01T00:00:00Z"}}}]
  reports:
    usageMetadata: {toolUsePromptTokenCount: 5, toolUsePromptTokensDetails: *details}
    candidates:
      0:
        citationMetadata: {citationSources: [{startIndex: 1, endIndex: 5, uri: "https://example.com/", license: mit}]}
        groundingMetadata:
          webSearchQueries: [exit code 137]
          searchEntryPoint: {renderedContent: <div>exit code 137</div>}
          groundingChunks: [{web: {uri: "https://example.com/", title: example.com}}]
          groundingSupports: [{groundingChunkIndices: [0], segment: {startIndex: 1, endIndex: 4, text: oil}}]
url-context:
  models: *newer
  fields: {toolConfig: *beside, tools: [{urlContext: {}}]}
  reports:
    candidates:
      0:
        urlContextMetadata:
          urlMetadata: [{retrievedUrl: "https://example.com/", urlRetrievalStatus: URL_RETRIEVAL_STATUS_SUCCESS}]
code-execution:
  models: *newer
  fields: {toolConfig: *beside, tools: [{codeExecution: {}}]}
  says:
    - {executableCode: {id: $id, language: PYTHON, code: "plot(read('job.log'))"}, thoughtSignature: $seal}
    - {codeExecutionResult: {id: $id, outcome: OUTCOME_FAILED, output: $output}}
    - {inlineData: {mimeType: image/png, data: $png}}
file-search:
  models: *newer
  apart: [built-in]
  fields:
    toolConfig: *beside
    tools: [{fileSearch: {fileSearchStoreNames: [fileSearchStores/runbooks], topK: 4, metadataFilter: team=billing}}]
  reports:
    candidates:
      0:
        groundingMetadata:
          groundingChunks:
            - retrievedContext: {text: It runs at midnight., fileSearchStore: fileSearchStores/runbooks,
                                 customMetadata: [{key: team, stringValue: billing}]}
maps:
  models: *newer
  apart: [built-in]
  fields:
    toolConfig: {includeServerSideToolInvocations: true, retrievalConfig: {latLng: {latitude: 45.76, longitude: 4.84}, languageCode: fr}}
    tools: [{googleMaps: {enableWidget: true}}]

# Content

file-sources:
  asks:
    - {fileData: {fileUri: "https://example.com/run.mp4", mimeType: video/mp4}, videoMetadata: {fps: 0.5, startOffset: 1s, endOffset: 9s}}
    - {inlineData: {mimeType: audio/wav, data: $wav}}
    - {inlineData: {mimeType: image/webp, data: $webp}}
part-resolution:
  models: *newer
  asks: [{inlineData: {mimeType: image/png, data: $png}, mediaResolution: {level: MEDIA_RESOLUTION_HIGH}}]
large-image:
  alone: true
  asks: [{inlineData: {mimeType: image/png, data: $large_png}}]
content-without-role:
  sends: [{role: model, parts: [{text: I pass this on.}]}, {parts: [{text: It failed again.}]}]
# The SDK's chats keep each chunk of a streamed reply as a content of its own.
chunks-as-contents:
  sends:
    - {role: model, parts: [{text: I will work it out.}]}
    - {role: model, parts: [{executableCode: {language: PYTHON, code: print(137 - 128)}}]}
    - {role: model, parts: [{codeExecutionResult: {outcome: OUTCOME_OK, output: "9\n"}}]}
    - {role: model, parts: [{text: It is signal 9.}]}
    - {role: user, parts: [{inlineData: {mimeType: image/png, data: $png}}]}
placeholder-signature:
  sends:
    - {role: model, parts: [{functionCall: {name: grep, args: {pattern: cron}}, thoughtSignature: skip_thought_signature_validator}]}
    - {role: user, parts: [{functionResponse: {name: grep, response: {output: No match.}}}]}
signature-on-empty-text:
  models: *newer
  says: [{text: "", thoughtSignature: $seal}]

# Endings

output-limit:
  says: [{text: The cause is}]
  ends: {candidates: {0: {finishReason: MAX_TOKENS}}}
blocked-reply:
  ends:
    candidates:
      0: {content: null, finishReason: SAFETY, safetyRatings: [{category: HARM_CATEGORY_HARASSMENT, probability: HIGH, blocked: true}]}
recitation:
  ends: {candidates: {0: {content: null, finishReason: RECITATION}}}
malformed-call:
  ends: {candidates: {0: {content: {parts: null}, finishReason: MALFORMED_FUNCTION_CALL, finishMessage: "Malformed function call: grep("}}}
blocked-prompt:
  ends: {candidates: null, promptFeedback: {blockReason: PROHIBITED_CONTENT}}

# Other forms and endpoints, and the transport

# The last request again, under another setting. A cache of replies has to tell the two apart.
another-limit:
  streamed: false
  posts: {path: "/v1beta/models/$model:generateContent", adds: {generationConfig: {maxOutputTokens: 9000}}}
two-candidates-each-turn:
  models: [gemini-2.5-flash]
  streamed: false
  fields: {generationConfig: {candidateCount: 2}}
  reports: {candidates: [{index: 1, finishReason: STOP, content: {role: model, parts: [{text: Or it ran out of memory.}]}}]}
two-candidates:
  posts:
    path: /v1beta/models/$model:generateContent
    body: {contents: [{role: user, parts: [{text: "What is error $id?"}]}], generationConfig: {candidateCount: 2}}
    ends: {candidates: [{index: 1, finishReason: STOP, content: {role: model, parts: [{text: Or it ran out of memory.}]}}]}
explicit-cache:
  posts:
    path: /v1beta/models/$model:generateContent
    body: {cachedContent: cachedContents/$id, contents: [{role: user, parts: [{text: "What does cache $id say?"}]}]}
snake-case:
  posts:
    path: /v1beta/models/$model:generateContent
    body:
      system_instruction: {parts: [{text: Be brief.}]}
      generation_config: {max_output_tokens: 64, response_mime_type: text/plain, thinking_config: {include_thoughts: true}}
      safety_settings: [{category: HARM_CATEGORY_HARASSMENT, threshold: BLOCK_LOW_AND_ABOVE}]
      tool_config: {function_calling_config: {mode: NONE}}
      tools: [{function_declarations: [{name: ping, description: Ping the host.}]}]
      contents:
        - {role: user, parts: [{text: "Is host $id up?"}]}
        - {role: model, parts: [{function_call: {name: ping, args: {}}, thought_signature: $seal}]}
        - {role: user, parts: [{function_response: {name: ping, response: {output: It is up.}}}]}
token-count:
  thinking: true
  posts: {path: /v1beta/models/$model:countTokens, adds: {model: models/$model}, body: {generateContentRequest: $request}}
token-count-of-contents:
  posts: {path: "/v1beta/models/$model:countTokens", body: {contents: [{parts: [{text: Count $id.}]}]}}
batch:
  posts:
    path: /v1beta/models/$model:batchGenerateContent
    body:
      batch:
        display_name: nightly
        input_config:
          requests:
            requests:
              - metadata: {key: $id}
                request:
                  tools: [{functionDeclarations: [{name: ping, description: Ping the host.}]}]
                  contents:
                    - {role: user, parts: [{text: "Is host $id up?"}]}
                    - {role: model, parts: [{functionCall: {name: ping, args: {}}, thoughtSignature: skip_thought_signature_validator}]}
                    - {role: user, parts: [{functionResponse: {name: ping, response: {output: It is up.}}}]}
                    - {role: model, parts: [{text: It is up.}]}
                    - {role: user, parts: [{text: "Since when?"}]}
stream-as-array:
  streamed: true
  alone: true
  query: ""
gzip-request:
  alone: true
  headers: {content-encoding: gzip}
gzip-reply:
  streamed: false
  headers: {accept-encoding: [gzip, deflate]}
# As Google's examples for curl have it, with the key in the query.
key-in-query:
  posts:
    path: /v1beta/models/$model:generateContent?key=$key
    headers: {x-goog-api-key: null}
    body: {system_instruction: {parts: [{text: Be brief.}]}, contents: [{parts: [{text: "What is error $id?"}]}]}
    ends: {future_feature: {level: 1}, modelStatus: {modelStage: STABLE}}
    gets: {headers: {content-type: application/json; charset=UTF-8}}
image-model:
  posts:
    path: /v1beta/models/gemini-3-pro-image-preview:generateContent
    optional: true
    body:
      generationConfig: {responseModalities: [TEXT, IMAGE], imageConfig: {aspectRatio: "16:9", imageSize: 2K}}
      contents:
        - {role: user, parts: [{text: Draw chart $id.}]}
        - {role: model, parts: [{inlineData: {mimeType: image/png, data: $png}, thoughtSignature: $seal}]}
        - {role: user, parts: [{text: Make it darker.}]}
    says: [{inlineData: {mimeType: image/webp, data: $webp}, thought: true}, {inlineData: {mimeType: image/png, data: $png}}]
large-image-in-a-stream:
  posts:
    path: /v1beta/models/gemini-3-pro-image-preview:streamGenerateContent?alt=sse
    optional: true
    body: {contents: [{role: user, parts: [{text: Draw map $id.}]}]}
    says: [{inlineData: {mimeType: image/png, data: $large_png}}]
speech-model:
  posts:
    path: /v1beta/models/gemini-2.5-flash-preview-tts:generateContent
    optional: true
    body:
      generationConfig: {responseModalities: [AUDIO], speechConfig: {voiceConfig: {prebuiltVoiceConfig: {voiceName: Kore}}}}
      contents: [{role: user, parts: [{text: Say $id.}]}]
    says: [{inlineData: {mimeType: audio/L16;codec=pcm;rate=24000, data: $wav}}]
older-model:
  posts:
    path: /v1/models/gemini-2.0-flash:generateContent
    optional: true
    body:
      generationConfig: {temperature: 1.3, presencePenalty: 0.1, frequencyPenalty: 0.2, responseLogprobs: true, logprobs: 1}
      contents: [{role: user, parts: [{text: "Is $id an error?"}]}]
    ends: {candidates: {0: {logprobsResult: {chosenCandidates: [{token: Done, logProbability: -0.25}]}}}}

# Replies and errors as real servers spell them

# Several parts share a chunk. The signature and the finish reason come on an empty text, and the usage last.
trailing-chunks:
  posts:
    path: &sse /v1beta/models/$model:streamGenerateContent?alt=sse
    body: &small
      tools: [{functionDeclarations: [{name: ping, description: Ping the host.}]}]
      contents: [{role: user, parts: [{text: "Is host $id up?"}]}]
    gets:
      events:
        - {<<: &chunk {modelVersion: $model, responseId: $id}, future_feature: {level: 1},
           candidates: [{content: {role: model, parts: [{text: It may be., thought: true}, {text: It is}]}}]}
        - {<<: *chunk, candidates: [{content: {role: model, parts: [{text: " up."}]},
                                     citationMetadata: {citationSources: [{endIndex: 5, uri: "https://example.com/"}]}}]}
        - {<<: *chunk, candidates: [{content: {role: model, parts: [{text: "", thoughtSignature: $seal}]}, finishReason: STOP}]}
        - {<<: *chunk, usageMetadata: &usage {promptTokenCount: 80, candidatesTokenCount: 9, totalTokenCount: 89}}
calls-then-an-empty-chunk:
  posts:
    path: *sse
    body: *small
    gets:
      frame: "data: %(data)s\r\n\r\n"
      events:
        - <<: *chunk
          candidates:
            - content: {role: model, parts: [{functionCall: {name: ping}, thoughtSignature: $seal}, {functionCall: {name: ping}}]}
        - {<<: *chunk, candidates: [{content: {role: model, parts: [{text: ""}]}, finishReason: STOP}], usageMetadata: *usage}
array-of-chunks:
  posts:
    path: /v1beta/models/$model:streamGenerateContent
    body: *small
    gets:
      body: |-
        [{
          "candidates": [{"content": {"role": "model", "parts": [{"text": "It is"}]}}]
        }
        ,
        {
          "candidates": [{"content": {"role": "model", "parts": [{"text": " up."}]}, "finishReason": "STOP"}],
          "usageMetadata": {"promptTokenCount": 80, "candidatesTokenCount": 9, "totalTokenCount": 89}
        }
        ]
# Gemini says when to try again in the body, and in no header.
quota-exceeded:
  posts:
    path: *sse
    body: *small
    gets:
      status: 429
      body:
        error: {code: 429, message: The quota is used up., status: RESOURCE_EXHAUSTED,
                details: [{"@type": type.googleapis.com/google.rpc.RetryInfo, retryDelay: 0s}]}
error-in-an-array:
  posts:
    path: /v1beta/models/$model:streamGenerateContent
    body: *small
    gets: {status: 400, body: [{error: {code: 400, message: The input is too long., status: INVALID_ARGUMENT}}]}
error-page:
  posts:
    path: /v1beta/models/$model:generateContent
    body: *small
    gets: {status: 503, headers: {content-type: text/html, retry-after: "0"}, body: <html><h1>Service Unavailable</h1></html>}
