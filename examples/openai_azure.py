"""The same loop on the Azure client, which takes its address from AZURE_OPENAI_ENDPOINT alone."""

import helpdesk
from openai import AzureOpenAI
from openai_chat import run

options = helpdesk.set_up("chat")
run(AzureOpenAI(api_version="2024-10-21"), options)
