"""Values in, findings out: what a policy makes of the calls in a reply."""
