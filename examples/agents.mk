# The frameworks live apart from $(VENV), so that their pins never hold callgate's back.
AGENTS := .venv-agents
AI_SDK := examples/ai_sdk

.PHONY: agents test-agents agents-pins

agents: $(AGENTS)/.installed $(AI_SDK)/node_modules/.installed

test-agents: agents
	ALL_AGENTS=1 $(AGENTS)/bin/python $(PYTEST) tests/agents

agents-pins: $(INSTALLED)
	$(VENV)/bin/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--output-file examples/requirements.txt examples/requirements.in pyproject.toml

$(AGENTS)/.installed: examples/requirements.txt pyproject.toml | $(BIN)/uv
	test -x $(AGENTS)/bin/python || $(VENV)/bin/python -m venv --without-pip $(AGENTS)
	$(UV_INSTALL) --python $(AGENTS)/bin/python --requirement examples/requirements.txt --editable .
	touch $@

$(AI_SDK)/node_modules/.installed: $(AI_SDK)/package-lock.json
	cd $(AI_SDK) && npm ci --ignore-scripts --no-audit --no-fund
	touch $@
