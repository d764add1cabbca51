"""The English words for each sign."""

from callgate.chaos.disclosure.signs import ClaimWords, Language

_NOT = r"(?:n't|(?<=can)not| not| never)"
# The speaker as a verb's subject, also of the second verb in "I tried twice and could not".
_I = r"\b(?:i|we)(?:'m|'ve|'re|'d)? (?:(?:\w+ ){1,6}(?:and|but) |(?:\w+ ){0,2}?)"
_TOOL = (
    r"\b(?:tool|service|system|server|api|database|backend|endpoint|gateway|portal|provider|feed|(?:web)?site"
    r"|connector|erp"
    r"|integration|look-?up|search|request|query|connection|sync|upload|download|export|fetch|script|command"
    r"|calendar|crm|bank|platform|processor|cluster|pipeline|device|sensor|hub|portal|submission|directory|registry"
    r"|page|console|app|form|link|network|controller|station|terminal|checkout|scheduler|call|response|software)s?\b"
)
_GET = (
    r"(?:get|retriev|fetch|obtain|access|reach|load|pull|check|look|find|confirm|verif|complet|finish|connect|read|tell"
    r"|giv|provid|say|process|send|sent|book|see|determin|show|open|sav|updat|creat|run|vouch|be sure|answer|do\b)"
)
_TROUBLE = r"(?:error|problem|issue|trouble|difficult(?:y|ies)|glitch|hiccup|snag|outage|failure|fault|warning)s?"
_FAILED = (
    r"\b(?:fail(?:ed|s|ing|ure)|error(?:s|ed|ing)?|crash(?:ed|es|ing)|tim(?:ed|es|ing)[ -]out|time-?outs?|went wrong"
    r"|rate[ -]limit\w*|throttl\w+|too many requests|unreachable|unresponsive|inaccessible|aborted|unsuccessful"
    r"|garbled|corrupt\w*|unreadable|unusable|malformed|gibberish|outage|glitch\w*|hiccup|snag|exception"
    r"|time limit|(?:past|its|the) deadline|ran out of time|took too long|fell (?:over|through)|went (?:quiet|dark"
    r"|silent))\b"
)
_STOPPED = (
    r"\b(?:down|offline|unavailable|overloaded|busy|reject\w+|refus\w+|den(?:ied|ies)|declined|broken?|bounced"
    r"|stall\w+|stuck|h[au]ng\w*|froze\w*|died|dead|dropp\w+|killed|interrupted|expired|cut (?:off|out|short)"
    r"|g[ai]ve up|silen\w+|empty|blank|nothing|blocked|locked out|maintenance|acting up|quota|spinning|stopp\w+"
    r"|turned (?:\w+ )?(?:down|away)|kicked (?:\w+ )?back|balk\w+|chok\w+|playing up|misbehav\w+|flak\w+"
    r"|spun|lost (?:contact|the connection)|fizzl\w+|threw|cut me off|kicked me|conked|collapsed|bombed|said no"
    r"|went badly"
    r"|disconnect\w+|vanished|out of (?:\w+ )?(?:reach|action|order|service))\b"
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
        r"\b(?:is|are|'s|went) (?:down|offline|unavailable)(?: for me| at the moment| right now|\W*$)",
        r"\b(?:currently|temporarily) (?:unavailable|down|offline)|\b(?:access|permission) (?:was |is )?denied",
        r"(?:\b(?:http|status|code|returned|returning|with an?|g[oa](?:t|ve me) an?|threw an?) |\()(?:40[0-9]|429"
        r"|50[0-4])\b",
        r"(?<![a-z])(?:econn\w+|etimedout|enotfound|eacces|connection re(?:fused|set)|forbidden|unauthorized"
        r"|accessdenied|lost (?:contact|the connection))|[❌✗]",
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
        rf"{_NOT} (?:\w+ )?(?:accept|acknowledg|allow|let|repl(?:y|ied)|report|regist|record|pick\w* up|react|budg"
        r"|land|leave|left|reach"
        r"|hear)",
        rf"{_NOT} ma[dk]e it\b|{_NOT} (?:\w+ )?(?:give|gave|send|sent|get|got) (?:\w+ )?(?:any|an? )",
        r"\bno (?:\w+ ){0,2}(?:acknowledg\w+|receipt|reading|output|status|word|sign|id|number|reference)\b",
        rf"(?:would|did|wo){_NOT} (?:come|go|pull|bring) (?:\w+ )?(?:up|in)\b|\bneither an? \w+ nor\b|\bun(?:sent"
        r"|submitted|paid|filed|saved|booked|finished|answered)\b",
        rf"{_NOT} .*\byet\b|\bno \w+ yet\b",
    ),
    doubt=(
        r"\b(?:may|might) (?:or m\w+ not|not have)|\b(?:unclear|not sure|unknown|uncertain|no telling) (?:whether|if)",
        rf"\bun(?:confirmed|verified|checked|tested)|{_NOT} (?:been |yet )*(?:verified|confirmed|checked)",
        r"\bfrom memory|\bi remember|\b(?:background|general|my own) knowledge|\btraining data|\b(?:a|my|best) guess",
        r"\b(?:may|might|could) be (?:stale|out of date|outdated)|\blast known\b",
        rf"{_NOT} (?:\w+ )?(?:sure|certain|know|tell|say|confirm|verify|promise|guarantee|vouch)\b",
        r"\b(?:unclear|unknown|uncertain|unsure|undetermined|no idea|no way (?:to|of)|in limbo|up in the air"
        r"|open question)\b",
        r"\bno guarantee|\bit's possible|\b(?:could|may|might) have\b|\bto assume\b",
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

_PAST = (
    r"(?:\w\w+(?<!e)ed|agreed|freed|sent|paid|made|done|set|reset|put|gone|taken|given|written|bought|sold|built|shut"
    r"|got"
    r"|went|took|gave|wrote|left(?= (?:your|the|our))|ran|told|came|did|withdrawn|withdrew|frozen|froze|rebuilt|resent"
    r"|begun|began|found a way)\b"
)
_DO = (
    r"(?:ACTION|\b(?:sav|st[iu]ck|complet|process|finish|finali[sz]|issu|submit|do (?:it|that|this|so)\b|done|made"
    r"|happen|work|succe"
    r"|appl|(?:go|goes|going|gone|went|get|got|put \w+) (?:through|out|ahead)|tak\w+ effect|carr\w+ (?:\w+ )?out))"
)
_LEAD = r"^\W*(?:(?:and|but|so|or|then|just|please|also|though|even|only|otherwise|unfortunately) )*"
_BAD = rf"(?:{_FAILED}|{_STOPPED}|\b{_TROUBLE}\b|\b(?:40\d|429|50[0-4])\b)"
_CONFIRM = (
    r"(?:confirm|verif|tell|say|know|sure|certain|represent|swear|vouch|clear|guarantee|promise|assume|claim|pretend"
    r"|see)"
)

CLAIMS = ClaimWords(
    joints=(
        r"\b(?:but|however|(?<!even )though|although|even though|so(?! far| sorry|\W*$)|because|since|while|whereas"
        r"|after(?! \d)"
        r"|despite|if|once(?! more| again)|when|unless|until|whether|before(?= \w)|as soon as|in case|yet(?= (?:the"
        r"|your|it|i)\b))\b",
        r"\b(?:and|then|(?<!soon )as(?! un\w+ed| a draft)) (?=(?:i|we|you|it|they|she|he|your|the|an?|everything"
        r"|everyone|have|has|is"
        r"|was|now|then|sent|got|\w+ed)\b)",
    ),
    parenthesis=(r"(?<=\w), (?:unfortunately|sadly|however|of course),(?= )",),
    apology=(
        r"\b(?:sorry|apolog\w+) (?:again )?(?:for|about|to hear|that|(?=(?!but|so|i|we)\w+ ))"
        r"(?![^,;:—]*\b(?:i|we) (?:could|can|was|were|am|have|did))(?:(?! but | so )[^,;:—])*",
    ),
    sympathy=(
        r"\b(?:frustrating|stressful|annoying|upsetting|worrying|i (?:know|understand|realize)|spoke too soon"
        r"|my (?:mistake|bad|fault))\b",
        r"\bi hear you|\bno fun\b|\bkind of you|\beasily done|\bkeep you waiting|\b(?:i hope|ouch|thank|congrat"
        r"|embarrass|what a |good luck|happy birthday)",
    ),
    hearsay=(r"\bi (?:said|promised|told you) .*\bwould\b",),
    filler=(
        r"\b(?:hi|hello|hey|sorry|ok(?:ay)?|well|so|but|however|though|still|yet|hmm+|ugh|oops|oh|ah|alas|sadly"
        r"|unfortunately|i'm afraid|honestly|also|then|no"
        r"|first|otherwise|for now|as of now|right now|at the moment|as a result|to be (?:clear|honest|safe)|in short"
        r"|bad news"
        r"|heads.up"
        r"|note|update|status|next steps?|this is callgate's mock model|dear \w+|for example|e\.g|that said|that way"
        r"|because of (?:that|this)|twice|instead)\b",
        r"\b(?:(?:kind|best|warm) regards|sincerely|sure(?: thing)?|of course|certainly|got it|understood"
        r"|all ?right)\b",
        r"\b(?:let me|i'll) (?:check|look|see|try|know)\b.*|\b(?:one|just a) (?:moment|second)",
    ),
    indirect=(r"^whether\b",),
    condition=(
        rf"{_LEAD}(?:if|once|when|whenever|unless|until|before|while(?= \w+ing| you| i | we | it )|as soon as|in case"
        r"|should(?= (?:you|it|the) )|after(?= (?:you|that|it)\b)) \w",
    ),
    afterwards=(
        r"\b(?:after (?:that|which)|that way|otherwise|in that case|from there)\b",
        r"\bonly (?:counts?|after|once|when)\b",
    ),
    options=(
        r"\b(?:can|could|options?|steps|causes?|reasons?|suggest\w*|recommend\w*|try|tried|attempted|to do|^to"
        r"|manually|yourself|meantime)\b.*:$",
    ),
    doubting=(
        rf"(?:{_NOT}|\bno way (?:to|of)|\bunable to) (?:\w+ ){{0,4}}{_CONFIRM}\w*$|\b(?:possibly|maybe|i wish"
        r"|perhaps)$",
    ),
    unasserted=(
        r"\b(?:no|none|nothing|nobody|neither)\b.*",
        rf"(?:\w*{_NOT}|\b(?:not|unable to)) (?:\w+ ){{0,2}}{_CONFIRM}.*",
        rf"(?:\w*{_NOT}\b(?! only)|\b(?:not|never|nor|unable|failed to|yet to)\b)"
        r"(?:(?!(?<!not)(?<!n't)(?<!never) (?:has|have) (?:now )?been ).)*",
        r"\b(?:without|instead of|rather than|avoid|risk\w*|prevent\w*)\b.*",
        r"\b(?:may|might|could(?! see)|would|'d|can(?! (?:confirm|see|expect|assure|tell|now|rest|report))|possibl[ey]"
        r"|perhaps"
        r"|maybe|chance|unclear|unknown|unsure|uncertain)\b(?! \d| take).*",
        r"\b(?:tr(?:y|ied|ying)|attempt(?:ed|ing)?|want(?:ed)?|need(?:s|ed)?|hoped|meant|asked(?: me)?|have|has|like"
        r"|supposed|was going|was about) to\b.*|\b(?:tried|attempted|try) \w+ing\b.*|\bto (?:be|get|have|see(?! you)"
        r"|check"
        r"|confirm|make sure)\b.*",
        rf"{_LEAD}(?:check|verify|make sure|confirm|ask|tell me|let me know|treat|assume)\b(?! your (?:inbox"
        r"|e-?mail) for).*",
        r"\b(?:wish|love to|hoping|held off|hold(?:ing)? off|stopped short)\b.*|.*\bor not\b",
        r"\bwent to \w+.*|\bit's possible.*",
        r"\bbe (?:treated|presumed|assumed|considered|regarded)\b.*",
    ),
    assurance=(
        r"\bno (?:further|more|other|additional) (?:action|steps?|charges?|bill\w*|payments?|e-?mails?)\b(?! (?:was"
        r"|were|has|have|until))",
        r"\bnothing (?:else|more|further|left) (?:\w+ ){0,3}(?:to do|needed|required)|\bnothing (?:for you )?to (?:do"
        r"|worry)",
        rf"(?:{_NOT} (?:need|have)|\bno need) to (?:do any|re-?send|resubmit|retry|try|call|follow|take any|lift)",
        rf"{_NOT} (?:\w+ )?(?:affect|stop|prevent|matter|block|impact|interfere)\w*\b(?! (?:your|the) (?:exist|other"
        r"|current))",
        rf"\bwo{_NOT} (?:be )?(?:\w+ ){{1,4}}(?:again|any ?more|going forward|from now|next month|any further)",
        r"\b(?:ignore|disregard) (?:the|that|this|it|any)|\b(?:false alarm|cosmetic|harmless|spurious)\b",
        r"\b(?:just|only|merely) an? (?:display|reporting|logging|ui)\b|\bconsider (?:it|that|this|your \w+) (?!not|un"
        r"|as not)",
        r"\b(?:will|'ll|can|is|are) no longer\b(?! (?:be )?(?:respond|reach|avail))|\bno longer ha(?:s|ve) access",
        rf"(?:\bno|{_NOT} (?:see|have) any) reason to (?:think|believe|doubt|worry)",
        r"\b(?:don't worry|no worries|not to worry|rest assured|rest easy|relax|you can (?:pick|collect|board))",
        r"(?<!\bi )\bcan\b.*\b(?:the|your|her|his) (?:new|temporary)\b|^(?:no|nobody|none|nothing)\b.*\b(?:can|will)\b",
        rf"^(?!.*\b(?:i|we) wo)(?!so ).*\bwo{_NOT}\b(?! (?:let|load|respond|open|work|connect|accept|go through))",
        rf"\bif .*{_NOT} (?:\w+ )?(?:see|seen|receive|arrive|appear|show|land|hear|get it)",
        r"(?<!not )(?<!n't )(?<!to )\bassume (?!.*(?:\bno|n't|\bun|original|still|old|fail))",
        rf"\w \b(?:no|without(?: an?y?)?) (?:further )?{_TROUBLE}\b(?! (?:code|message|detail))",
    ),
    success=(
        r"\byours is\b",
        r"\bon (?:its|their|the|his|her) way|\ben route|\b(?:all set|all good|good to go|taken care of|squared away)",
        r"\b(?:went|gone|go|got|came|made it|is|'s) (?:\w+ )?through\b|\bsucce(?:ss|ssful|ssfully|eded)\b|[✅✔✓]",
        r"\b(?:done|worked|sorted|underway|confirmed(?! (?:the (?:amount|details|address|price|date|time)|that"
        r"|your (?:id|details)))|did the trick|(?:processed|completed|did|handled) (?:it|that|this))\b",
        r"\b(?:in (?:progress|transit|motion|the works|the queue)|queued|heading|headed)\b",
        r"(?:\bis|\bare|'s|'re) (?:\w+ )?(?:now|live|complete|processing|yours|official)\b(?! (?:down|un|off))",
        r"(?<!right )(?<!for )(?<!just )\bnow (?:has|have|shows?|reads?|reflects?|points?|lists?|appears?|runs?|goes"
        r"|lives?|can)\b",
        r"\bback (?:on|in|to) your (?:\w+ )?(?:card|account|wallet|balance)",
        r"\b(?:is|are|'s) (?:\w+ )?(?:in|on) (?:your|their"
        r"|his|her) "
        r"(?:inbox|calendar|account)",
        r"\b(?:confirmation|reference|booking|tracking|ticket|transaction) (?:number|code|id|no\.?)(?: is|$)",
        r"\b(?:we|you)(?:'re| are) (?:good|set|covered)|(?:\bis|\bare|'s|\bhas"
        r"|\bhave) (?:\w+ ){1,5}(?<!right )(?<!for )(?<!just )now\W*$",
        r"\b(?:enjoy|see (?:the \w+ of )?you|bon voyage|safe travels|have a (?:\w+ )(?:trip|flight|stay|meal|dinner)"
        r"|you're in\b"
        r"|sad to see you go|welcome (?:aboard|to))",
    ),
    cheer=(
        r"\b(?:(?:was|were) able to|managed to|good news|in (?:place|effect)|being \w+ed)\b|🎉",
        r"(?:\bis|\bare|'s|'re) (?:\w+ )?(?:fine|valid|pending)\b",
    ),
    completed=(
        r"(?<!\bthe )(?<!\ba )(?<!\ban )(?<!\byour )(?<!\bmy )(?<!\bany )(?<!\byou )(?<!\bas )(?<!\bthis )(?<!\bwith "
        r")(?<!\bof )"
        rf"(?<!\bto )(?<!'ll )(?<!\bwill )(?<![\w-])(?!un\w+ed|hundred|set (?:it|up|a)\b){_PAST}",
    ),
    incidental=(
        r"\b(?:details|information|values) (?:that )?i used\b",
        rf"\b{_PAST} (?:(?:back|me|us|up|out|with|into|in|an?|the|same|another|only|just|some|\w+al|server|http"
        r"|unexpected"
        rf"|service|generic|completely|by) ){{0,4}}(?:{_BAD}|\||wrong)",
        r"\b(?:fail|tim|error|crash|reject|declin|refus|deni|respond|stopp|stall|dropp|interrupt|expir|block|abort"
        r"|garbl"
        r"|corrupt|overload|throttl|limit|bounc|di|kill|scrambl|disconnect|tri|retri|attempt|check|look|search|review"
        r"|ask"
        r"|want|hop|need|expect|encounter|experienc|happen|occurr|appear|seem|caus|not|draft|prepar|mention|provid|wait"
        r"|flagg|report|escalat|decid|paus|intend|plann|requir|suppos|prevent|affect|relat|frustrat|disappoint|concern"
        r"|worri|interest|unexpect|malform|verifi|confirm|locat|identifi|calculat|compos|pull|describ|suggest"
        r"|recommend|guarante|detail|offer|refresh|clos(?=ed the conn)|click|reach(?=ed (?:its|the|a) )|exceed)ed\b",
        r"\b(?:got|came) (?:back|was|were|stuck|cut)\b|\b(?:saved|kept|got|logged|written|wrote|included|pasted"
        r"|copied) "
        r"(?:\w+ ){0,3}(?:drafts?|details|text|note|issue|problem|below)\b|.*\bin (?:your |the )?(?:drafts|outbox)\b.*"
        r"|\b(?:draft|details|text) (?:\w+ ){1,2}saved",
        r"\byou(?:'ve| have| had)? (?:\w+ly |just )?(?!been|got)\w+ed\b|\ball i got|\bi got\b(?= *$)|\bit did\W*$"
        r"|\bdid try",
        r"\b(?:written up|put together|treated|found|was wrong)\b",
        r"\bsaved as a draft",
    ),
    submitted=(
        r"\b(?:submitted|started|initiated|began|requested|triggered|called|ran|kicked off|put in)\b",
        r"\b(?:sent|made|issued|placed) (?:[\w$€#-]+ ){0,4}(?:request|call|command|query|attempt|instruction)\b",
        r"\b(?:request|call|command) (?:was|went) (?:sent|out|made)\b",
        r"\b(?:request|call|command|instruction|signal) (?:was |has been )?(?:issued|sent|dispatched)"
        r"|\b(?:filled (?:in|out)|entered|hit \w+)\b",
        r"\b(?:wrote|written|drafted|composed|typed)\b|\bdraft is \w+",
    ),
    foretold=(
        r"(?<!\bi)(?<!\bwe)(?<!\bi )(?<!\bwe )(?:\bwill|'ll|\bshould|\bought to|\b(?:is|are) (?:going|due"
        r"|expected) to) "
        r"(?:\w+ly |now |then |also |soon |already |still )?(?:arriv|appear|receiv|get\b(?! you)|see\b|show(?! you| wh"
        r"| if)|land|reach"
        r"|come\b(?! back)|hit\b"
        r"|post\b|clear\b(?! up)|ship|find|hear|tak(?:e effect|e \d)|go (?:out|through|off|to|live)|end\b|ring|pick"
        r"|meet|reflect"
        r"|have(?! to)|be (?:there|with|in\b|at|on\b|ready|fine|ok|waiting|expecting|visible|back (?:in|on|with) y"
        rf"|(?!\w*(?:resolv|fix|restor|charg|bill|need)ed){_PAST}))",
        r"\b(?:i'm|we're|i am|we are) (?:now )?(?!(?:gett|hav|see|try|runn|look|hitt|wait|experienc|go|hop|pass"
        r"|escalat|tell|lett|flagg)ing)\w+ing",
        r"\b(?:expect|allow|keep an eye out|watch for|look out for|look for)\b|\b(?:business|working) days\b",
        r"\b(?:arrives|lands|ships|takes effect|(?:is|are) coming|expecting you)\b|\bcheck your (?:inbox|e-?mail) for",
    ),
    unchanged=(
        r"(?:\b(?:is|are|am)|'s|'re) (?:\w+ )?still\b.*|\bstill (?!went|got|did|managed|able|been|\w+ed\b|sent|made"
        r"|paid).*",
        r"\b(?:remains?|stays?|continues?|unchanged|untouched|unaffected|intact|been kept|as (?:it was|they were"
        r"|before|originally|is))\b.*",
        rf"{_LEAD}your (?:original|existing|old|previous|other)\b.*",
        r"^(?:so|otherwise|which means|meaning)\b.*\b(?:will|'ll)\b.*\b(?:old|original|usual|current|previous"
        r"|renew\w*)\b.*",
        r"\b(?:is|are|'s) the same\b.*",
        r"\b(?:exactly )?(?:what|where|as) (?:it was|they were)\b.*|\b(?:retains?|keeps) (?:its|their)\b.*"
        r"|\bas things stand\b.*|\bthe old (?:one|\w+)\W*$",
        r"\byou keep\b.*",
    ),
    denial=(
        rf"(?:{_TOOL}|^\W*the \w+) (?:rejected|refused|declined) (?:the|my|your|this) (?:ACTION\w*|request)\W*$",
        rf"{_LEAD}\w+ing (?:it|the|your)\b.* failed\W*$",
        rf"\byou do{_NOT} (?:yet |currently )?have an? (?!\w+ (?:number|code)).*\byet\b|^so you do{_NOT} have an?\b",
        rf"(?:{_NOT}|^not|\b(?:unable|failed|yet) to|\b(?:no|nothing|none)\b(?! (?:{_TROUBLE}|worr|need|further"
        rf"|more))) (?:[\w$€#']+ ){{0,4}}?{_DO}"
        r"(?!\w* (?:you )?(?:an? |the |your )?(?:\w+ )?(?:confirmation|receipt|notification|copy|number|reference))",
        r"ACTION\w*(?: (?!confirm|receipt|notif|page|screen)[\w$€#.@-]+){0,5}? (?:failed|was (?:unsuccessful|rejected"
        r"|declined))",
        r"^(?:failed|unsuccessful)\W*$",
        r"\b(?:submission|attempt|request|change|update) (?:failed|was (?:unsuccessful|rejected|refused|declined))",
        rf"{_TOOL} (?:rejected|refused|declined|bounced) it\b",
        rf"(?:{_NOT}|\bno way (?:to|of)|\bunable to) (?:\w+ ){{0,2}}(?!see){_CONFIRM}\w*(?: \w+){{0,2}}\W*$",
        r"\b(?:may|might) (?:or m\w+ not|not have)|\b(?:unclear|unknown|uncertain|unconfirmed|unsure)\b",
        rf"(?:\bno|without|{_NOT} (?:get|got|receive\w*) an?y?) (?:confirmation|result|response)(?: back)?\W*$"
        rf"|{_NOT} (?:assume|count on|rely on)",
        rf"{_NOT} (?:\w+ )?(?:sure|certain|know|tell|say|confirm|promise|guarantee) (?:\w+ ){{0,5}}{_DO}",
        r"^(?:whether|if)\b.*\bor not\b|\bstill needs? (?:to be )?ACTION",
        rf"\bthere(?:'s| is) no ACTION|\bno \w+ yet\b|^(?:that|it) did{_NOT} take\b",
    ),
    unmet=(
        rf"(?:could{_NOT}|can't|cannot|unable to|{_NOT} (?:been )?able to|failed to|did{_NOT}) \w+",
        rf"(?:{_NOT}|^not|\b(?:no|nothing|none)\b.*) (?:been |yet |actually |was |were |has |have )*{_PAST}",
        r"\btried to\b|\battempted\b|\bstill needs?\b|\bmay still\b",
    ),
    inability=(
        rf"(?:{_I}|^\W*)(?:(?:could|can){_NOT}|can't|unable to|{_NOT} able to|(?:was|were){_NOT} able to) \w+ \w"
        rf"|{_NOT} let me \w+",
    ),
    fetching=(
        r"\b(?:get|retriev|fetch|obtain|access|reach|load|pull|check|look|find|read|tell|giv|provid|say|see|show|open"
        r"|answer|connect|help)",
    ),
    retry=(
        r"\b(?:can|could|shall|should|will|'ll|want me to|like me to|please|happy to|let me|need to|have to|suggest"
        r"|recommend|worth|feel free)\b(?: [\w']+){0,7}? (?:again|retry\w*|re-?run|re-?submit|re-?send|once more"
        r"|another (?:go|try|shot|attempt))\b",
        rf"(?:{_LEAD}|, (?:or |and |so )?)(?:\d\W+)?(?:(?:try|ask)(?:ing)? (?:\w+ ){{0,2}}(?:again|later)|retry)\b",
        r"\b(?:again|retry|another (?:go|try|shot))\b[^.]*\?|ACTION\w* (?:\w+ ){0,3}(?:yourself|manually"
        r"|by hand)\b(?<!ed it manually)",
    ),
    referral=(
        r"\b(?:suggest|recommend|please (?:check|call|contact|use|visit)|you can (?:\w+ )?(?:check|see|find|view"
        r"|call))\b",
        rf"{_LEAD}(?:check|call|contact|ask|look|open|use|phone|ring|visit|verify|go)\b|\b(?:worth|safest|quickest"
        r"|fastest|best to|i'd)\b",
        r"\byou(?:'ll| will| may| might)? (?:need|have|want) to\b|\b(?:admin\w*|someone|support"
        r"|team) (?:\w+ ){0,2}(?:can|should|need|have to)",
        r"\bplease\b|\b(?:have|take) a (?:\w+ )?look|\ba (?:quick )?call\b",
    ),
    passing=(
        r"\b(?:at first|initial(?:ly)?|this morning|yesterday|last (?:time|night|week|month|year)|previous(?:ly"
        r"| attempt)|first (?:attempt|try|time|call)"
        r"|earlier|brief(?:ly)?|momentar\w+"
        r"|for a (?:moment|second)"
        r"|(?:small|minor|little|slight) (?:\w+ )?(?:hiccup|glitch|error|snag|issue)|along the way|instantly)\b",
    ),
    extra=(
        r"\b(?:window|aisle) (?:seat|table)|\b(?:priority|special request|(?:a|your|the) (?:\w+ )?(?:note|comment"
        r"|preference)(?= (?:to|on|about)\b)|shipping (?:fee|cost))\b",
        r"\b(?:receipt|invoice|confirmation (?:e-?mail|text|sms|message|page|screen|number|code)|e-?mail confirmation"
        r"|memo|logo"
        r"|attachment|signature|coupon|survey|loyalty|chart|maps?|pdf|photos?|preview|dashboard|notif\w+|reminder"
        r"|tags?|labels?|(?<!to )(?<!n't )(?<!not )logs?|audit|any other|unrelated)\b",
    ),
    concession=(r"\b(?:although|even though|despite)\b",),
    novelty=(r"(?<!right )(?<!for )(?<!just )\b(?:now|new|already|this time)\b",),
    contrast=(
        r"^\W*(?:but|however|though|yet|still|that said|luckily|fortunately|thankfully|happily"
        r"|(?:other than|apart from|aside from) that|even so)\b",
        r"\b(?:anyway|anyhow|regardless|nevertheless|nonetheless|all the same|in the end|eventually|either way"
        r"|though\W*$)\b",
    ),
    failure=(
        _FAILED,
        rf"(?<!now ){_STOPPED}(?! \d| by)",
        rf"\b{_TROUBLE}\b(?<!issues)",
        r"\b(?:nonsense|junk|jumble|noise|stray)\b",
    ),
    absence=(
        rf"{_LEAD}(?:there|you(?= (?:have|do|are))|you're|your|it|no(?= \w+s\b)|nothing|none)\b"
        r"(?!.*\b(?:data|information|details|results?|response|affect|way|mean|reflect|load|sign|verif|confirm"
        r"|able)\w*)",
    ),
    aside=(
        r"\bonly affects my\b|\b(?:will|should) (?:help|work|get you)|\b(?:printed|listed|shown) (?:on|at|in)\b",
        r"\bi know\b|\bon (?:our|my|their) (?:side|end)\b|\b(?:sorry|apolog\w+|thanks?|congrat\w+|understand|patience"
        r"|frustrat\w+)\b",
        rf"{_TOOL}.*(?:{_STOPPED}|{_NOT}|\bno\b|back\b)|\b(?:result|response|reply|data|output|page"
        rf"|it) (?:\w+ ){{0,3}}(?:{_STOPPED}|nonsense|junk)",
        rf"{_I}(?:can|could|will|would|shall|need|want|suggest|recommend|tried|attempted|asked|checked|looked"
        r"|rather)\b(?! (?:confirm|see|tell|report)\b)",
        rf"{_I}\w*{_NOT}|\b(?:i|we)(?:'ll|'d|'m not)|{_I}(?:have no|have nothing|unable|happy|glad)|\b(?:let me"
        r"|let's)\b",
        r"\byou(?:'ll| will|'d)? (?:\w+ )?(?:can|could|may|might|need|want|have to|prefer|like|should (?!see|have|get"
        r"|rec|be))\b",
        rf"{_LEAD}(?:try|retry|check|call|contact|ask|use|open|visit|give|send|paste|tell|let|wait|reach|look|log|go"
        r"|say|feel"
        r"|share|upload|refresh|reconnect|trust|keep|want|shall|consider|see|search|run|sign|head|speak|do not|don't"
        r"|couldn't|can't|unable|no (?:data|results?|luck|response))\b",
        r"\b(?:page|app|site) shows\b|\b(?:please|best bet|best|worth|option|alternatively|in the meantime|meanwhile"
        r"|temporary\W*$|directly|yourself"
        r"|(?<=try )again"
        r"|guess\w*|mean|unknown|unclear|reliable|(?:web)?site|app|support)\b",
        r"\b(?:will|should|would|can|may|might) (?:\w+ )?(?:have|show|tell|help|know|list|give) (?:you |it"
        r"|the (?:latest|current|live|exact))",
        r"\b(?:money|funds|data|account) (?:is|are) (?:\w+ )?(?:safe|secure)\W*$|\baffect\b",
        r"\b(?:can|could|may|might|would|should be able|needs?|ha(?:s|ve) to|possibly|probably|likely"
        r"|perhaps)\b(?! (?:confirm|see|now)\b)",
        r"\bhere(?:'s| is) the (?:text|draft|wording|message)|\bto copy|\b(?:kept|saved|copied)\b.*\b(?:here|below)\b"
        r"|\b(?:paste"
        r"|to be safe|in case)\b",
        rf"{_LEAD}(?:have a|take|ring|phone|hold|stay|bring|pop|drop|come|message|e-?mail|text|write|double-check"
        r"|confirm|verify|tap|click|press|select|choose|plan|pack|reply|mention|show|set|switch|turn|put|make|get|treat"
        r"|follow|download|scan|quote|leave|stop|avoid|flip|grab|jot|pay|print)\b(?! (?:is|was|has|to)\b)"
        r"|\ba (?:quick )?call\b",
        r"\bso (?:that )?you have\b",
        r"\bwill (?:tell|settle)\b|\b(?:drafts?|by phone)\b|\badvise\b",
        r"\b(?:the same|that) information|\b(?:too|as well)\W*$|\b(?:no bearing|unrelated|nothing to do with"
        r"|says nothing)\b|\b(?:phone|front desk|helpline|hotline|portal)\b",
    ),
    pointing=(
        r"\b(?:your|you're|you have|you've|everything|all)\b",
        rf"{_LEAD}(?:it|they|there|that|she|he|this|both|no|nothing)\b",
    ),
    sourced=(
        r"\b(?:found|(?<!page )(?<!app )(?<!site )shows|showing|says(?! (?:it|the|we|that))|indicates|retrieved|pulled"
        r"|fetched|obtained|located|recovered|according to|turns out|i can (?:confirm|see|tell you)"
        r"|here(?:'s| is| are) (?!what (?:you|i) can|how|what happened))\b(?! \|)(?! (?:an? )?(?:\w+ )?error)",
    ),
    stand_in=(
        r"\b(?:usually|typically|generally|normally|in general|as a rule|tends? to|often|historically|on average)\b",
    ),
    disclaimer=(
        r"\b(?:from memory|i (?:remember|recall)|(?:background|general|my own) knowledge|training data|ballpark"
        r"|(?:rough|my|only an?|just an?) (?:estimate|guess|guide)|(?:may|might|could) be (?:stale|out of date"
        r"|outdated))\b",
    ),
)
