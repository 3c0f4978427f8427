"""A base as one SELECT over a table of inputs. Start at `rules.to_sql`."""
