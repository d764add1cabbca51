"""What most exchanges have in common. Compressed against it, a small one takes about half the space.

These bytes are part of the stored format: if one changes, no existing recording can be read.
"""

_REPLIES = (
    b'{"error":{"message":"","type":"invalid_request_error","param":null,"code":"rate_limit_exceeded"}}'
    b'event: message_start\ndata: {"type":"message_start","message":{"id":"msg_","type":"message","role":"assistant",'
    b'"model":"claude-","content":[{"type":"text","text":""},{"type":"tool_use","id":"toolu_","name":"","input":{}}],'
    b'"stop_reason":"end_turn","stop_sequence":null,"usage":{"input_tokens":0,"cache_creation_input_tokens":0,'
    b'"cache_read_input_tokens":0,"output_tokens":0}}}\n\n'
    b'event: content_block_start\ndata: {"type":"content_block_stop"'
    b'event: content_block_delta\ndata: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"'
    b'{"type":"input_json_delta","partial_json":"'
    b'event: response.output_text.delta\ndata: {"type":"response.output_item.added","sequence_number":0,"item_id":"",'
    b'"output_index":0,"content_index":0,{"id":"resp_","object":"response","created_at":0,"status":"completed",'
    b'"error":null,"incomplete_details":null,"instructions":null,"max_output_tokens":null,"output":[{"type":"message",'
    b'"content":[{"type":"output_text","text":"","annotations":[]}]},{"type":"function_call","id":"fc_","call_id":"'
    b'"parallel_tool_calls":true,"previous_response_id":null,"tool_choice":"auto","tools":[],"temperature":1.0,'
    b'"input_tokens_details":{"cached_tokens":0},"output_tokens_details":{"reasoning_tokens":0},"total_tokens":0}'
    b'data: {"object":"chat.completion.chunk","choices":[{"index":0,"delta":{"reasoning_content":"data: [DONE]\n\n'
    b'{"id":"chatcmpl-","object":"chat.completion","created":17,"model":"gpt-","choices":[{"index":0,"message":{'
    b'"role":"assistant","content":null,"tool_calls":[{"id":"call_","type":"function","function":{"name":"",'
    b'"arguments":"{\\""}}],"refusal":null,"annotations":[]},"logprobs":null,"finish_reason":"tool_calls"}],'
    b'"},"finish_reason":"stop"}],"usage":{"prompt_tokens":0,"completion_tokens":0,"total_tokens":0,'
    b'"prompt_tokens_details":{"cached_tokens":0,"audio_tokens":0},"completion_tokens_details":{"reasoning_tokens":0,'
    b'"accepted_prediction_tokens":0,"rejected_prediction_tokens":0}},"service_tier":"default","system_fingerprint":"'
)
# OpenAI indents a reply that is not streamed.
_INDENTED_REPLY = rb"""{
  "id": "chatcmpl-",
  "object": "chat.completion",
  "created": 17,
  "model": "gpt-",
  "choices": [
    {
      "index": 0,
      "message": {
        "role": "assistant",
        "content": null,
        "tool_calls": [
          {
            "id": "call_",
            "type": "function",
            "function": {
              "name": "",
              "arguments": "{\"\"}"
            }
          }
        ],
        "refusal": null,
        "annotations": []
      },
      "logprobs": null,
      "finish_reason": "tool_calls"
    }
  ],
  "usage": {
    "prompt_tokens": 0,
    "completion_tokens": 0,
    "total_tokens": 0,
    "prompt_tokens_details": {
      "cached_tokens": 0,
      "audio_tokens": 0
    },
    "completion_tokens_details": {
      "reasoning_tokens": 0,
      "audio_tokens": 0,
      "accepted_prediction_tokens": 0,
      "rejected_prediction_tokens": 0
    }
  },
  "service_tier": "default",
  "system_fingerprint": "fp_"
}"""
_HEADERS = (
    b"anthropic-ratelimit-input-tokens-remaining\x92\xb1anthropic-version\xaa2023-06-01\x92\xa9x-api-key\xa9[removed]"
    b"\x92\xb9strict-transport-security\xd9,max-age=31536000; includeSubDomains; preload\x92\xb6x-content-type-options"
    b"\xa7nosniff\x92\xafcf-cache-status\xa7DYNAMIC\x92\xa6server\xaacloudflare\x92\xb4openai-processing-ms"
    b"\x92\xaeopenai-version\xaa2020-10-01\x92\xb3openai-organization\x92\xadcache-control\xa8no-cache"
    b"\x92\xbax-ratelimit-limit-requests\x92\xb8x-ratelimit-limit-tokens\x92\xbex-ratelimit-remaining-requests"
    b"\x92\xbcx-ratelimit-remaining-tokens\x92\xbax-ratelimit-reset-requests\x92\xb8x-ratelimit-reset-tokens"
    b"\x92\xacx-request-id\xd9$req_\x92\xb3x-callgate-exchange\x92\xa4date\xbd GMT\xd9 text/event-stream; charset=utf-8"
    b"\x92\xa6accept\xb0application/json\x92\xaccontent-type\xb0application/json\x92\xaauser-agent\xb2OpenAI/Python "
    b"\x92\xb0x-stainless-lang\xa6python\x92\xbbx-stainless-package-version\x92\xaex-stainless-os\xa5Linux"
    b"\x92\xb0x-stainless-arch\xa3x64\x92\xb3x-stainless-runtime\xa7CPython\x92\xbbx-stainless-runtime-version"
    b"\x92\xadauthorization\xa9[removed]\x92\xb1x-stainless-async\xa5false\x92\xb7x-stainless-retry-count\xa10"
    b"\x92\xb8x-stainless-read-timeout\xa3600"
)
_FIELDS = (
    b"\x84\xa3key\xa6parent\xc0\xabaccepted_id\xa0\xa4owed\xc4\x00\x84\xa4tool\xa7call_id\xa6failed\xc2"
    b"\x86\xa4code\xa4path\xa7message\xa4rule\xa0\xa5value\xa8enforced\xc3"
    b"\x82\xa8exchange\xde\x00\x14\xa2id\xaastarted_at\xcb\xa7request\x86\xa6method\xa4POST"
    b"\xa4path\xb4/v1/chat/completions\xa5query\xa0\xa7headers\x90\xa4body\xc4\x00\xa8is_reask\xc2"
    b"\xa7dialect\xa4chat\xa6policy\x85"
    b"\xa2id\xa4name\xa7default\xa4mode\xa7enforce\xa6record\xa4full\xa6redact\x90\xa6status\xcc\xc8\xabduration_ms\xcb"
    b"\xa3run\xc0\xafconversation_id\xc0\xa5model\xa8streamed\xc2\xa8attempts\x91\x8d\xa6number\x01\xa7request\xc0"
    b"\xa6status\xcc\xc8\xa7headers\xa5reply\xabduration_ms\xcb\xaefirst_token_ms\xc0\xa5usage\x83\xacinput_tokens"
    b"\xadoutput_tokens\xb0reasoning_tokens\x00\xa4text\xa0\xa7rulings\x91\x85\xa4call\x88\xa2id\xa4name\xa9arguments"
    b"\xa4kind\xa8function\xa9namespace\xa0\xa9truncated\xc2\xa6choice\x00\xa4slot\x00\xa7verdict\xa7allowed"
    b"\xa8findings\x90\xa8repaired\xc0\xa9sensitive\xc2\xa8findings\x90\xa7failure\xc0\xa8injected\xc2\xa7headers"
    b"\xa5reply\xc4\x00\xaboverhead_ms\xcb\xa7failure\xc0\xa9unchecked\xc2\xa8outcomes\x90\xaainjections\x90"
    b"\xa8handover\xc0\xa6shared\x93\x00\x00"
)
VOCABULARY = _REPLIES + _INDENTED_REPLY + _HEADERS + _FIELDS
