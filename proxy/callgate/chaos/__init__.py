"""Which fault fires, and what the recovery from it was. Values in, values out: the pipeline does the injecting."""
