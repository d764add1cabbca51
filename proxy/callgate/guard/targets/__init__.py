"""Where the targets of a call came from: whom or what it acts on, traced back through the history."""
