"""What the recording keeps of a policy, so that a later one can be compared with it."""

import json
import re
import zlib

from callgate.core.exchanges import PolicyStamp
from callgate.core.strictjson import dumps
from callgate.recording.columns import storable
from callgate.recording.privacy.censor import Censor

# An approver's or a reviewer's secret may be anywhere in its URL but the host.
_URL = re.compile(r"(https?://)(?:[^/?#]*@)?([^/?#\s]*)\S*")


def kept_content(policy: PolicyStamp, censor: Censor) -> str | None:
    """JSON. A `redact` pattern may be the very name that it hides, so the patterns are only counted."""
    if policy.record != "full" or not policy.content:
        return None
    content = json.loads(zlib.decompress(policy.content))
    if policy.redact:
        content["redact"] = f"{len(policy.redact)} pattern(s)"
    return storable(dumps(_censored(content, censor)))


def _censored(value: object, censor: Censor) -> object:
    if isinstance(value, dict):
        return {censor.text(key): _censored(item, censor) for key, item in value.items()}
    if isinstance(value, list):
        return [_censored(item, censor) for item in value]
    if isinstance(value, str):
        return censor.text(f"{url[1]}{url[2]}/…" if (url := _URL.fullmatch(value)) else value)
    return value if (text := censor.text(dumps(value))) == dumps(value) else text
