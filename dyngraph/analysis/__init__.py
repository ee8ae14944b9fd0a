"""Analyses of one graph: node2vec, centralities and structure; and scores of communities against known groups."""
