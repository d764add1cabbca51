# A coding agent. These rules catch accidents. A shell has endless ways to say one thing, so they are no sandbox.
version: 1
on_block: message               # coding agents retry an HTTP 422, and each retry is another try at the rule
max_failed_repeats: 4
redact:
  - '\b(sk-[A-Za-z0-9_-]{20,}|gh[pousr]_[A-Za-z0-9]{30,}|AKIA[0-9A-Z]{16})\b'   # keys that turn up in files

tools:
  bash: &shell
    # Agents call the argument command, cmd or commands, and give text or a list, so the rules read them all.
    rules:
      - id: no-wiping
        require: >-
          !"%s".format([args]).matches(r'\brm,?\s+(-[-\w]+,?\s+)*(/|~/?|\$HOME/?|\.\./?|\.git)\*?($|[\s,;&|\]}])')
        message: The command deletes the root, the home folder, the parent folder or the repository.
      - id: no-force-push
        require: >-
          !"%s".format([args]).matches(r'\bgit,?\s+push\b[^;&|\n]*\s(--force|-f)($|[\s,;&|\]}])')
        message: A forced push can destroy other people's work; use --force-with-lease.
      - id: no-piped-installers
        require: >-
          !"%s".format([args]).matches(r'\b(curl|wget)\b[^;&\n]*\|\s*(sudo\s+)?(ba|z)?sh\b')
        message: The command runs a download that nobody has read.
  shell: *shell
  local_shell: *shell
  exec_command: *shell
  run_command: *shell

  read: &file
    rules:
      - id: no-secrets
        require: >-
          !args.?file_path.orValue(args.?path.orValue("")).matches(r'(^|[/\\])(\.env(\.local|\.production)?$|\.(ssh|aws)[/\\])')
        message: The file holds credentials.
  write: *file
  edit: *file
  "*_file": *file
