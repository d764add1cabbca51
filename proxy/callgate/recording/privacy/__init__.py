"""What must not be stored: credentials always, and whatever the policy redacts or leaves out."""
