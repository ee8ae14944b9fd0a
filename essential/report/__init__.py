"""Results as people read them: the page, and the tables that the commands print."""
