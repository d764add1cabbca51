# For the first days: every byte passes unchanged, and the recording shows what the checks found.
version: 1
mode: observe
