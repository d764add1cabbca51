"""A bound on work. It counts steps and not time, so a verdict never depends on the machine's load."""

# A step is about a microsecond of Python.
DEFAULT_STEPS = 500_000


class TooCostlyError(Exception):
    def __init__(self) -> None:
        super().__init__("checking it would take too long")


class Budget:
    __slots__ = ("steps",)

    def __init__(self, steps: int = DEFAULT_STEPS) -> None:
        self.steps = steps

    def spend(self, steps: int) -> None:
        """Work that cannot be afforded is not done, so it costs nothing."""
        if steps > self.steps:
            raise TooCostlyError
        self.steps -= steps
