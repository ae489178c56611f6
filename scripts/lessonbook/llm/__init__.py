"""Optional model clients, for semantic search, reranking and drafting. No hook uses them."""
