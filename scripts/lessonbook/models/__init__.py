"""Optional models: embeddings, a reranker and drafting. Only a flag or a command that asks loads them."""
