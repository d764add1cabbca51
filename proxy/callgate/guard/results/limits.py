"""What the readers of results share: their limits, and a scalar that keeps its spelling."""

# A result past one of these is text. Reading this many values of JSON takes most of the budget for a reply.
MAX_CHARS = 4_000_000
MAX_VALUES = 150_000
MAX_DEPTH = 64


class UnreadableError(ValueError):
    """The text is not in this format, or is past a limit."""


class Bare(str):
    """A scalar that stood without quotes, as it was written. Typing would make 41 of `0041` and false of `no`."""

    __slots__ = ()


class Tally:
    """Counts the values of one result, over all attempts to read it."""

    def __init__(self) -> None:
        self.values = 0  # with all that aliases stand for
        self.steps = 0  # for the budget, by what each reader was measured to take

    def add(self, depth: int, values: int, steps: int) -> None:
        self.values += values
        self.steps += steps
        if self.values > MAX_VALUES or depth > MAX_DEPTH:
            raise UnreadableError
