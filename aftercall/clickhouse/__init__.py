"""The store: migrations, the writer, and one query module a subject. All SQL is here."""
