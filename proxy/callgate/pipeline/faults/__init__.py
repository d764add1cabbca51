"""Carries out a scenario's faults on an exchange, and reads exchanges for the judging of recovery."""

from callgate.pipeline.faults.exchange import FaultedExchange
from callgate.pipeline.faults.steps import judge_recovery, step_of

__all__ = ["FaultedExchange", "judge_recovery", "step_of"]
