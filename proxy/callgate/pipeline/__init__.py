"""Takes one exchange from start to end, in any dialect, streamed or plain.

Data flows one way. `pipeline.py` makes an `ExchangeContext` and picks a handler. Each step takes values and returns
values, and keeps its own progress. When the exchange ends, however it ends, each adds what it knows to the `Exchange`.
"""
