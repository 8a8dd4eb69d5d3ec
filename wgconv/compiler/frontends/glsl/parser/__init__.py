"""A recursive-descent parser, in layers: cursor, expressions, declarations, statements."""
