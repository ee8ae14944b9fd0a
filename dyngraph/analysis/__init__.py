"""On a frozen graph: node2vec and centralities."""
