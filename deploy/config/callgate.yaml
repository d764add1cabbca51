# The agents of compose.yaml, if CALLGATE_CONFIG=/etc/callgate/callgate.yaml. Their variables go in ../agents.env.
agents:
  support:
    upstream: https://api.openai.com/v1
    policy: payments
    token_env: SUPPORT_TOKEN
    upstream_key_env: OPENAI_API_KEY
  coder:
    upstream: https://api.anthropic.com
    policy: coding
    token_env: CODER_TOKEN
    upstream_key_env: ANTHROPIC_API_KEY
