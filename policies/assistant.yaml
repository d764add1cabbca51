# An assistant that reads mail, files or pages, and of whose tools nothing is known yet.
# The user is asked when an e-mail address, an account number or a URL in a call came from a stranger's text.
# It cannot know that a file's id, a user's name or a password is a target: once there is traffic, use `policy init`.
version: 1

tools:
  "*":
    target_kinds: [address, account, url]
    # trusted_targets: ["*@corp.example", docs.corp.example]
    otherwise: ask_user

  # Name the tools that return a raw file or page, since plain text can happen to read as fields.
  # read_file: {untrusted: true}
