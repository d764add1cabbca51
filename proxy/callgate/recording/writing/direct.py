"""Records in this process, with no queue: for filling a database from exchanges that are already at hand."""

from collections.abc import Iterable
from contextlib import closing

from callgate.core.exchanges import Exchange, Trial
from callgate.recording.engines import connect
from callgate.recording.wire import write_record
from callgate.recording.writing.batch import Batch

_BATCH_BYTES = 4 << 20
_WAIT_S = 30.0


def write_all(target: str, entries: Iterable[Exchange | Trial]) -> None:
    """Creates the recording if need be. Raises `ValueError` at the end if an entry could not be stored."""
    batch = Batch()
    with closing(connect(str(target), "create")) as engine:
        for entry in entries:
            batch.add(write_record(entry))
            if batch.size_bytes > _BATCH_BYTES:
                batch.write(engine, wait_s=_WAIT_S)
        batch.write(engine, wait_s=_WAIT_S)
    if batch.lost:
        raise ValueError(batch.complaint)
