"""The table, the bucket and encryption. The only code that knows keys and items."""
