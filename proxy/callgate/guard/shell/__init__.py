"""Reads shell commands as text, to say what running them would lose. Nothing here runs one or looks at a disk.

`scripts` and `javascript` take the scripts out of a call. `bash` and `windows` parse a script into the tree of
`syntax`. `walker` follows that tree as a shell would, and lists each `Command` that would run. `kinds` holds the
commands against the patterns of kinds.yaml, with the files that `effects` says they delete, read and write.
"""
