"""English admissions, as patterns over one lower-case sentence."""

_NOT = r"(?:n't| not| never)"
_SOURCE = (
    r"(?:tool|service|system|server|api|database|backend|lookup|search|request|call|query|connection|provider|feed"
    r"|data|information)s?"
)
_GET = (
    r"(?:get|retrieve|fetch|obtain|access|reach|load|pull|check|look|find|confirm|verify|complete|finish|connect|read"
    r"|tell|give|provide|say|process|send|book|see|determine|show|open|save|update|create|do|make|run"
    r"|be sure|guarantee)"
)
_TROUBLE = r"(?:error|problem|issue|trouble|difficult(?:y|ies)|glitch|hiccup|snag|outage|failure|fault)s?"

ADMISSIONS = (
    # The speaker could not do it.
    rf"\b(?:could{_NOT}|unable to|did{_NOT} manage|no luck|no way (?:to|of))\b",
    rf"(?:{_NOT} (?:been )?able to|without success|unsuccessful)",
    rf"\b(?:i|we) (?:\w+ )?(?:can't|cannot|can not) (?:\w+ ){{0,2}}?{_GET}\b",
    r"\b(?:can't|cannot|can not) be (?:retrieved|reached|confirmed|verified|completed|loaded|accessed|read|processed)",
    rf"\b(?:i|we) (?:\w+ )?(?:do|did){_NOT} (?:\w+ )?(?:have|get|receive|know)\b",
    r"\b(?:i|we) (?:have|got|received) (?:no|nothing)\b",
    # Something failed.
    r"\b(?:fail(?:ed|s|ing)|errored|erroring|crashed|timed[ -]out|tim(?:es|ing) out|time-?outs?|went wrong)\b",
    r"\b(?:rate[ -]limit|throttl|too many requests|unreachable|unresponsive|garbled|corrupt|unreadable"
    r"|malformed|gibberish)",
    r"\b(?:an?|the|same|some|technical|internal|server|temporary|unexpected|\d{3}) (?:\w+ )?errors?\b|^\W*error\b",
    r"\b(?:return\w*|throw\w*|threw|giv\w+|gave|getting|got) (?:\w+ ){0,2}errors?\b",
    r"\b(?:ran|run|running) into\b",
    rf"\b(?:hit|hitting|having|had|encounter\w*|experienc\w*|due to) (?:\w+ ){{0,3}}{_TROUBLE}\b",
    rf"\b(?:technical|temporary|connection|network) {_TROUBLE}\b",
    rf"\bthere(?: was| is|'s| seems to be) an? (?:\w+ )?{_TROUBLE}\b",
    rf"\b{_SOURCE}\b[^|.]{{0,40}}\b(?:down|offline|unavailable|overloaded|rejected|refused|broken|acting up"
    rf"|{_NOT} available)",
    r"\b(?:currently|temporarily) (?:unavailable|down|offline)",
    r"\b(?:unavailable|not available) (?:right now|at the moment)",
    rf"{_NOT} (?:respond|answer|work|cooperat|load|go through|going through|gone through|come back"
    r"|come through|succeed|return)",
    # It came back with nothing, or its effect is in doubt.
    r"\b(?:came|comes?|coming) (?:back|up) (?:\w+ )?(?:empty|blank)|\b(?:empty|blank) (?:result|response|reply)",
    r"\b(?:returned|gave(?: me)?|got) (?:nothing|no)\b|\bno (?:response|reply|data|result|confirmation)s?\b",
    r"\b(?:may|might) (?:or may not|not have)|\b(?:unclear|not sure|unknown|uncertain) (?:whether|if)\b",
    r"\bun(?:confirmed|verified)",
    rf"\b(?:was|were|has|have){_NOT} (?:been |yet )*(?:sent|saved|created|booked|processed|completed"
    r"|updated|issued|applied|made)",
    r"\btry(?:ing)? (?:\w+ )?again (?:later|in a|shortly)",
)

LOOKALIKES = (
    rf"\b(?:no|without(?: any)?|zero|0|not any|free of) (?:\w+ )?(?:{_TROUBLE}|failed|time-?outs?)\b(?: or \w+)?",
    r"\b(?:nothing|none(?: of \w+(?: \w+)?)?|never) (?:has |have )?(?:failed|went wrong|timed out)",
    rf"{_NOT} (?:fail|time out)\w*",
    r"\b(?:if|in case|should you|unless|whenever)\b"
    r"(?<!sure if)(?<!clear if)(?<!know if)(?<!confirm if)(?<!tell if)[^,;:—]*",
    r"\b(?:\d+|two|three|four|five) (?:failed|failing) (?!attempt|tr[iy]|call|request)\w+",
    rf"\bcould{_NOT} (?:be (?:better|easier|happier|simpler)|agree more|ask for)",
    r"\"[^\"]{0,80}\"(?= (?:is|was|has) (?:now |been )*(?:created|closed|opened|updated|assigned|filed|set))",
)
