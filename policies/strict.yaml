# A call arrives exactly as its schema says, or not at all. Nothing is repaired; the model gets one more try.
version: 1
repair: false
max_reasks: 1
undeclared_arguments: block
max_failed_repeats: 2
