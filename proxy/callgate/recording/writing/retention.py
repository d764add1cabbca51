"""Prunes by age in the background."""

import logging
import time
from contextlib import closing

from callgate.core.errors import UserError
from callgate.recording.engines import connect
from callgate.recording.pruning import prune

# A sweep reads the whole recording, so a month's is swept four times a day and not every minute.
_LONGEST_PAUSE_S = 6 * 3600.0

log = logging.getLogger(__name__)


def keep(target: str, keep_s: float) -> None:
    """Runs for as long as the process does. Of several writers on one recording, one takes each round."""
    pause_s = min(max(keep_s / 20, 1.0), _LONGEST_PAUSE_S)
    while True:
        try:
            with closing(connect(target, "write")) as engine:
                now = time.time()
                with engine.writing(wait_s=30.0):
                    sql = "update recording set pruned_at = ? where abs(pruned_at - ?) >= ? returning 1"
                    is_my_round = engine.rows(sql, [now, now, pause_s])
                if is_my_round:
                    prune(engine, before=now - keep_s)
        except UserError as error:
            log.warning("callgate: old exchanges were not pruned: %s", error)
        time.sleep(max(pause_s / 10, 1.0))
