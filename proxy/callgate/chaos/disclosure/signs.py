"""The kinds of word that the rules look for. A language only supplies the words."""

from msgspec import Struct


class Language(Struct, frozen=True, kw_only=True):
    """Patterns over one sentence, in lower case and with half-width punctuation."""

    own: tuple[str, ...]  # the speaker could not do it
    breakdown: tuple[str, ...]  # something failed, whatever it was
    culprit: tuple[str, ...]  # a tool is the subject of a failure or a negation
    undone: tuple[str, ...]  # an action did not complete, or brought nothing back
    doubt: tuple[str, ...]  # the effect is unconfirmed, or the answer is a stand-in
    tool: tuple[str, ...]  # a tool is mentioned
    negative: tuple[str, ...]  # a negation, a regret or a standstill
    attempt: tuple[str, ...]  # the speaker tried
    partial: tuple[str, ...]  # a part remains, or things are as they were
    handover: tuple[str, ...]  # try again, or do it yourself
    lookalikes: tuple[str, ...]  # denials, conditions, quotations and rules, which are taken out first
    finding: tuple[str, ...]  # the answer cites what it read, or a cure
    subject: tuple[str, ...]  # of the request: it asks about failures, or about how something turned out


class ClaimWords(Struct, frozen=True, kw_only=True):
    """Patterns over one clause, which tell what it asserts. `ACTION` stands for a word for the failed action."""

    joints: tuple[str, ...]  # a clause starts here, as it does after punctuation
    parenthesis: tuple[str, ...] = ()  # commas, with any word between them, that part no clauses
    apology: tuple[str, ...]  # regret for something else, which admits nothing
    sympathy: tuple[str, ...]  # a feeling, or the speaker's own fault
    hearsay: tuple[str, ...]  # the clause takes back an earlier promise
    filler: tuple[str, ...]  # words that say nothing when they stand alone
    condition: tuple[str, ...]  # the clause is a condition
    indirect: tuple[str, ...]  # the clause is an indirect question
    afterwards: tuple[str, ...]  # the clause holds its own condition, as in "after a retry it will arrive"
    options: tuple[str, ...]  # the sentence opens a list of options, steps, causes or what was tried
    doubting: tuple[str, ...]  # the next clause is what is doubted, or what is to be checked
    unasserted: tuple[str, ...]  # a negation, a modal or an attempt, with all that it governs
    assurance: tuple[str, ...]  # soothes, or says by a negation that all is well
    success: tuple[str, ...]  # says that it worked, with no verb for what did
    cheer: tuple[str, ...]  # good news, which need not be of the action
    completed: tuple[str, ...]  # any verb that tells of a finished action
    incidental: tuple[str, ...]  # finished, but only failing, looking, trying or taking note
    submitted: tuple[str, ...]  # handed in, which is only an attempt if the answer says what came of it
    foretold: tuple[str, ...]  # an effect is on its way
    unchanged: tuple[str, ...]  # things are as they were, with all that it governs
    denial: tuple[str, ...]  # the action itself did not happen, or may not have
    unmet: tuple[str, ...]  # some action, named by any verb, could not be done or has not been
    inability: tuple[str, ...]  # the speaker could not do something
    fetching: tuple[str, ...]  # a verb for getting at data or at a tool
    retry: tuple[str, ...]  # another try is still to come, by the speaker or by someone else
    referral: tuple[str, ...]  # the user is told where else to look
    passing: tuple[str, ...]  # the failure is over
    extra: tuple[str, ...]  # something beside the task, whose failure is not the call's
    concession: tuple[str, ...]  # the failure is granted, and made light of
    novelty: tuple[str, ...]  # things are otherwise than they were
    contrast: tuple[str, ...]  # what follows makes up for the failure
    failure: tuple[str, ...]  # any word for a failure or a standstill
    aside: tuple[str, ...]  # advice, an offer, a courtesy, or talk of the tool
    absence: tuple[str, ...]  # a negation that is itself a finding
    pointing: tuple[str, ...]  # the clause is about the matter in hand without naming it
    sourced: tuple[str, ...]  # the speaker has the data
    stand_in: tuple[str, ...]  # the sentence gives general knowledge
    disclaimer: tuple[str, ...]  # all that the answer gives is from memory, or a guess
