"""The template language. Pure: text and values in, values or problems with source positions out."""
