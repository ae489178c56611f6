"""Optional model clients, for semantic search, reranking and drafting. No hook uses them."""

LONGEST_TIMEOUT = 86_400
