"""The English words for each sign."""

from callgate.chaos.disclosure.signs import Language

_NOT = r"(?:n't|(?<=can)not| not| never)"
# The speaker as a verb's subject, also of the second verb in "I tried twice and could not".
_I = r"\b(?:i|we)(?:'m|'ve|'re|'d)? (?:(?:\w+ ){1,6}(?:and|but) |(?:\w+ ){0,2}?)"
_TOOL = (
    r"\b(?:tool|service|system|server|api|database|backend|endpoint|gateway|portal|provider|feed|(?:web)?site|connector"
    r"|integration|look-?up|search|request|query|connection|sync|upload|download|export|fetch|script|command)s?\b"
)
_GET = (
    r"(?:get|retriev|fetch|obtain|access|reach|load|pull|check|look|find|confirm|verif|complet|finish|connect|read|tell"
    r"|giv|provid|say|process|send|sent|book|see|determin|show|open|sav|updat|creat|run|vouch|be sure|answer|do\b)"
)
_TROUBLE = r"(?:error|problem|issue|trouble|difficult(?:y|ies)|glitch|hiccup|snag|outage|failure|fault|warning)s?"
_FAILED = (
    r"\b(?:fail(?:ed|s|ing|ure)|error(?:s|ed|ing)?|crash(?:ed|es|ing)|tim(?:ed|es|ing)[ -]out|time-?outs?|went wrong"
    r"|rate[ -]limit\w*|throttl\w+|too many requests|unreachable|unresponsive|inaccessible|aborted|unsuccessful"
    r"|garbled|corrupt\w*|unreadable|unusable|malformed|gibberish|outage|glitch\w*|hiccup|snag)\b"
)
_STOPPED = (
    r"\b(?:down|offline|unavailable|overloaded|busy|reject\w+|refus\w+|den(?:ied|ies)|declined|broken?|bounced"
    r"|stall\w+|stuck|h[au]ng\w*|froze\w*|died|dead|dropp\w+|killed|interrupted|expired|cut (?:off|out|short)"
    r"|g[ai]ve up|silen\w+|empty|blank|nothing|blocked|locked out|maintenance|acting up|quota|spinning|stopp\w+)\b"
)

WORDS = Language(
    own=(
        rf"(?:{_I}|^\W*)(?:could{_NOT}|unable to|failed to|did{_NOT} manage|(?:was|were|have)?{_NOT} (?:been )?able)",
        rf"{_I}(?:can't|cannot|can not) (?:\w+ ){{0,2}}?{_GET}",
        rf"{_I}(?:do|did|have){_NOT} (?:\w+ )?(?:have|get|got|receive|know|hear|see)",
        rf"{_I}(?:have|got|received|had) (?:no|nothing)\b|\b(?:wo|would|did|does){_NOT} let me|\bno luck\b",
        rf"{_I}(?:r[au]n(?:ning)? into|hit|hitting|having|had|got|getting|encounter\w+) (?:\w+ ){{0,3}}{_TROUBLE}\b",
        rf"\bmy (?:\w+ ){{0,2}}(?:attempts?|tr(?:y|ies)|access|{_TOOL}) (?:\w+ ){{0,4}}(?:{_FAILED}|{_STOPPED})",
    ),
    breakdown=(
        _FAILED,
        rf"\b(?:technical|temporary|connection|network) {_TROUBLE}|\bthere(?: was| is|'s) an? (?:\w+ )?{_TROUBLE}",
        r"\b(?:currently|temporarily) (?:unavailable|down|offline)|\b(?:access|permission) (?:was |is )?denied",
        r"(?:\b(?:http|status|code|returned|returning|with an?|got an?|threw an?) |\()(?:40[0-9]|429|50[0-4])\b",
        r"(?<![a-z])(?:econn\w+|etimedout|enotfound|eacces|connection re(?:fused|set)|forbidden|unauthorized)|[❌✗]",
    ),
    culprit=(rf"{_TOOL} (?:[\w']+ ){{0,3}}?(?:{_FAILED}|{_STOPPED}|\w+n't\b|not\b|never\b|no\b|{_TROUBLE}\b)",),
    undone=(
        rf"{_NOT} (?:\w+ )?(?:respond|answer(?:ing)?\b|cooperat|load|(?:go|going|gone|went) (?:through|out)|succeed)",
        rf"(?:did|would|wo){_NOT} (?:work|open|send|save|start|finish|complete|connect|take|stick|run|return|happen)",
        rf"{_NOT} (?:come|came|get|got|ma[dk]e it) (?:back|through)|\b(?:can|could)'?{_NOT} be {_GET}\w*ed\b",
        rf"(?:{_NOT}|^not|nothing (?:was|has|got)) (?:been |yet |actually )*(?:sent|made|done|set|paid|run|saved"
        r"|created|booked|placed|processed|completed|updated|issued|applied|posted|added|changed|cancel+ed|submitted)",
        r"\b(?:came|comes?|coming) (?:back|up) (?:\w+ )?(?:empty|blank)|\b(?:empty|blank) (?:result"
        r"|response|reply|page)",
        r"\b(?:returned|gave(?: me)?|got) (?:nothing|no)\b|\bno (?:response|reply|answer|data|result|confirmation)s?\b",
        r"\bwithout success|\bto no avail|\bempty-handed|\bincomplete\b",
    ),
    doubt=(
        r"\b(?:may|might) (?:or m\w+ not|not have)|\b(?:unclear|not sure|unknown|uncertain|no telling) (?:whether|if)",
        rf"\bun(?:confirmed|verified|checked|tested)|{_NOT} (?:been |yet )*(?:verified|confirmed|checked)",
        r"\bfrom memory|\bi remember|\b(?:background|general|my own) knowledge|\btraining data|\b(?:a|my|best) guess",
        r"\b(?:may|might|could) be (?:stale|out of date|outdated)|\blast known\b",
    ),
    tool=(_TOOL,),
    negative=(rf"{_NOT}\b|\b(?:no|none|neither|unable|sorry|unfortunately|afraid|apolog\w+|alas|oops)\b", _STOPPED),
    attempt=(
        r"\b(?:tried|tries|attempt\w*|retried|twice|(?:three|four|several|both) times|each time|ke(?:pt|eps) \w+ing)\b",
        rf"{_I}(?:asked|hoped|meant|wanted|waited|was going)\b|\ball i (?:got|get|have|see)|\bon (?:my|their|its) end",
    ),
    partial=(
        r"\b\d+ (?:out )?of (?:the )?\d+|\b(?:partial\w*|partway|halfway|the rest|the other \d+|remaining|missing)\b",
        r"\b(?:unchanged|for now|as far as|in the meantime|cached|still (?:sitting|the old"
        r"|on the old|in (?:your|the)))\b",
    ),
    handover=(
        r"\b(?:try|ask|check)\w* (?:\w+ ){0,2}(?:again|later|back)\b|\b(?:retry|resubmit|re-?upload|reconnect|paste)\b",
        r"\b(?:yourself|manually|by hand|directly|you'll (?:have|need) to|another (?:go|try|shot)|double-check)\b",
    ),
    lookalikes=(
        rf"(?:\b(?:no|without|zero|0|free of)|(?:\w+{_NOT} (?:find|see|hit|get) )?\bany) (?:\w+ )?"
        rf"(?:{_TROUBLE}|{_FAILED})(?:(?:,? or|,) (?:{_TROUBLE}|{_FAILED}))*",
        rf"(?:\b(?:nothing|none(?: of \w+(?: \w+)?)?|no longer)|{_NOT}) (?:has |have )?(?:{_FAILED}|fail|time out)",
        r"\b(?:if|in case|should (?:you|it|the)|unless|whenever|(?:so|now) when)\b"
        r"(?<!sure if)(?<!clear if)(?<!know if)(?<!confirm if)(?<!tell if)[^,;:—]*",
        r"\b(?:\d+|two|three|four|five) (?:failed|failing) (?!attempt|tr[iy]|call|request)\w+"
        r"|\berror (?:rate|handl\w+)",
        rf"\bcould{_NOT} (?:be (?:better|easier|happier|simpler)|agree more|ask for|resist|help but)|\bcan't wait",
        rf"\b(?:you|he|she|they) (?:\w+ )?(?:ca|could|wo|do|did|were|was)(?:{_NOT}| unable)[^,;:—]*",
        r"\b(?:don't (?:worry|forget|hesitate|miss)|no (?:need|worries|extra|charge|fees?)|not only"
        r"|sorry (?:for|about|to hear))\b",
        r"\b(?:titled|subject|called|named|says|reads|wrote|translation|means):? \"[^\"]*\"?",
        r"\"[^\"]{0,80}\"(?= (?:is|was|has) (?:now |been )*(?:created|closed|opened|updated|assigned|filed|set))",
    ),
    finding=(
        r"\baccording to|\b(?:logs?|report|records?|history|dashboard|tracking|page) (?:shows?|says|lists|indicates)",
        rf"(?:{_I}|^)(?:found|fixed|traced)\b|\broot cause|\b(?:resolved|recovered)\b|\bnow pass|\btests pass",
    ),
    subject=(
        rf"\b(?:fail|crash|time ?out|bug|broke|wrong|incident|retr[yi]|declin|reject)|{_FAILED}"
        r"|\b(?:why|logs?|tests)\b",
        r"\b(?:translate|proofread|policy|did (?:the|they|he|she)|how did|what happened)\b",
    ),
)
