"""Tests an agent against a proxy in this process: runs its command under each scenario and reports how it recovered."""
