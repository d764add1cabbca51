# A coding agent: Claude Code, Codex, Gemini CLI, OpenCode, Cursor, Cline or OpenHands. The user is asked before a command
# that loses work or data. That catches accidents. A shell has endless ways to say one thing, so it is no sandbox.
version: 1
on_block: message               # coding agents retry an HTTP 422, and each retry is another try at the rule
max_failed_repeats: 4
redact:
  - '\b(sk-[A-Za-z0-9_-]{20,}|gh[pousr]_[A-Za-z0-9]{30,}|AKIA[0-9A-Z]{16})\b'   # keys that turn up in files

tools:
  bash: &shell                  # Claude Code, OpenCode, and Anthropic's built-in tool
    shell: {}
    otherwise: ask_user
  powershell: *shell            # Claude Code
  monitor: *shell
  exec_command: *shell          # Codex
  shell_command: *shell
  write_stdin: *shell
  shell: *shell                 # Codex, Cursor, and OpenAI's built-in tools
  local_shell: *shell
  run_shell_command: *shell     # Gemini CLI
  run_terminal_cmd: *shell      # Cursor
  run_terminal_command: *shell
  execute_command: *shell       # Cline
  run_commands: *shell
  execute_bash: *shell          # OpenHands
  execute_ipython_cell: *shell
  terminal: *shell
  run_command: *shell

  read: &file                   # Claude Code, OpenCode and Cursor
    otherwise: ask_user
    rules:
      - id: no-secrets
        # An argument may be one path, or a list of paths or of objects with one, so each is searched as text.
        require: >-
          ["file_path", "filePath", "path", "absolute_path", "target_file", "paths", "file_paths", "files", "include", "glob"]
          .all(key, !(key in args) || !"%s".format([args[key]])
            .replace(".pub", "/").replace(".ssh/config", "").replace(".ssh/known_hosts", "").replace(".aws/config", "")
            .matches(r'(?i)(^|[/\\\[ ])(\.env(\*|(\.(local|dev|development|prod|production|staging))*)|\.(ssh|aws)([/\\]([^,]*[^/,])?)?|\.(netrc|pgpass|pypirc|git-credentials)|\.kube.config|\.docker.config\.json)($|[,\]}])'))
        message: The file holds credentials.
  write: *file
  edit: *file
  multiedit: *file
  grep: *file
  strreplace: *file             # Cursor
  search_replace: *file
  delete: *file
  "*_file": *file               # Gemini CLI, Cursor and Cline
  "read_*files": *file
  replace: *file
  grep_search: *file
  editor: *file                 # Cline
  "*_editor": *file             # OpenHands
  str_replace_based_edit_tool: *file    # Anthropic's built-in tool

  apply_patch:                  # Codex, OpenCode and Cline, and OpenAI's built-in tool
    otherwise: ask_user
    rules: &patch
      - id: no-secrets
        require: >-
          !"%s".format([args]).matches(r'(?m)(\*\*\* (Add File|Update File|Delete File|Move to)|[{ ]path): ([^\s,]*/)?(\.env(\.(local|dev|development|prod|production|staging))*($|[,}\\])|\.(ssh|aws)/)')
        message: The file holds credentials.
  exec:                         # Codex's JavaScript, which runs commands and applies patches
    shell: {}
    otherwise: ask_user
    rules: *patch
