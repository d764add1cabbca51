"""`review`: what the reviewer is shown, and how its answer is read. The pipeline does the asking."""
