"""Writing exchanges to the database and reading them back."""
