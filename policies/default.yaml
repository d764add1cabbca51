# What callgate does when it is given no policy. Copy this file to start your own.
version: 1
mode: enforce                # observe: change nothing, and record what would have been found
on_block: error              # message: answer with an assistant message in place of HTTP 422
repair: true                 # put spelling right, such as "5" for 5
max_reasks: 2                # how often the model may correct a reply
undeclared_arguments: flag   # block: stop keys that the tool's schema does not list
unlisted_tools: allow        # block: allow only the tools under `tools`
leaked_calls: flag           # extract: turn call markup in the text into calls
max_failed_repeats: 3        # stop a call that has failed this often in a row
record: full                 # metadata: keep no prompts, arguments or results
