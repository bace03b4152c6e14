# LiteLLM in front of distil's mock. Choose a route with --model; docs/gateways.md has the command.
model_list:
  # Without --model, each request keeps its own model and API.
  - model_name: claude-*
    litellm_params: {model: anthropic/claude-*, api_base: "{upstream}", api_key: dummy}
  - model_name: gpt-*
    litellm_params: {model: openai/gpt-*, api_base: "{upstream}/v1", api_key: dummy}
  - model_name: gemini-*
    litellm_params: {model: gemini/gemini-*, api_base: "{upstream}/v1beta", api_key: dummy}
  - model_name: to-claude
    litellm_params: {model: anthropic/claude-sonnet-4-6, api_base: "{upstream}", api_key: dummy}
  - model_name: to-claude-cached
    litellm_params:
      model: anthropic/claude-sonnet-4-6
      api_base: "{upstream}"
      api_key: dummy
      cache_control_injection_points: [{location: message, role: system}, {location: message, index: -1}]
  - model_name: to-gpt
    litellm_params: {model: openai/gpt-5, api_base: "{upstream}/v1", api_key: dummy}
  - model_name: to-bedrock
    litellm_params:
      model: bedrock/us.anthropic.claude-sonnet-4-6
      aws_bedrock_runtime_endpoint: "{upstream}"
      aws_access_key_id: dummy
      aws_secret_access_key: dummy
      aws_region_name: us-east-1
  - model_name: to-gemini
    litellm_params: {model: gemini/gemini-3.8-flash, api_base: "{upstream}/v1beta", api_key: dummy}
  - model_name: to-azure
    litellm_params: {model: azure/gpt-5, api_base: "{upstream}", api_key: dummy, api_version: 2025-04-01-preview}
  - model_name: to-openrouter
    litellm_params: {model: openrouter/anthropic/claude-sonnet-4.6, api_base: "{upstream}/api/v1", api_key: dummy}
  # Two entries with one name are two deployments. Each prefix under the mock has a cache of its own.
  - model_name: two-regions
    litellm_params: {model: anthropic/claude-sonnet-4-6, api_base: "{upstream}/east", api_key: dummy}
  - model_name: two-regions
    litellm_params: {model: anthropic/claude-sonnet-4-6, api_base: "{upstream}/west", api_key: dummy}
litellm_settings: {drop_params: true}
general_settings: {master_key: sk-dummy-master-0123456789abcdef}
