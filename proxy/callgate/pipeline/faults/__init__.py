"""Carries out a scenario's faults on an exchange, and reads exchanges for the judging of recovery."""

from callgate.pipeline.faults.exchange import FaultedExchange

__all__ = ["FaultedExchange"]
